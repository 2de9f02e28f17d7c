use tailwise::deep;

#[deep]
const fn constant(n: u64) -> u64 {
    if n == 0 { 0 } else { 1 + constant(n - 1) }
}

#[deep]
#[track_caller]
fn located(n: u64) -> u64 {
    if n == 0 { 0 } else { 1 + located(n - 1) }
}

struct Walker;

#[deep]
impl Walker {
    #[cfg_attr(true, track_caller)]
    fn walk(&self, n: u64) -> u64 {
        if n == 0 { 0 } else { 1 + self.walk(n - 1) }
    }
}

#[deep(limit = 10, error = ())]
impl Walker {
    fn uncounted(&self, n: u64) -> u64 {
        if n == 0 { 0 } else { 1 + self.uncounted(n - 1) }
    }
}

#[deep(limit = 10, error = ())]
impl Walker {
    fn nothing_to_count(&self) {}
}

#[deep(limit = 10)]
fn no_error() {}

#[deep(accumulate)]
fn unknown_option() {}

#[deep]
struct NotAFunction;

fn main() {
    constant(located(Walker.walk(Walker.uncounted(1))));
}
