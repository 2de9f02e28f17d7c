use tailwise::deep;

#[deep]
fn wrong_result(n: u64) -> u64 {
    if n == 0 { "zero" } else { wrong_result(n - 1) }
}

#[deep]
fn moved_twice(text: String) -> (String, String) {
    (text, text)
}

#[deep]
async fn wrong_async_result(n: u64) -> String {
    n
}

#[deep(limit = 10, error = "text")]
fn wrong_error() -> Result<(), u8> {
    Ok(())
}

#[deep(limit = 10, error = ())]
fn no_result() -> u8 {
    0
}

#[deep]
#[must_use]
#[deny(unused_variables)]
fn lints(unused: u8) -> u8 {
    0
}

fn main() {}
