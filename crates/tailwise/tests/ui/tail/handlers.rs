use tailwise::{Landing, Next, handler, jump};

#[handler]
fn no_landing(landing: &mut Landing) -> Next<'_> {
    jump!(no_landing(landing))
}

#[handler(machine.landing)]
fn no_such_parameter(landing: &mut Landing) -> Next<'_> {
    jump!(no_such_parameter(landing))
}

#[handler(landing)]
#[track_caller]
fn no_pointer_fits(landing: &mut Landing, _: impl Copy) {}

#[handler(landing)]
fn no_call(landing: &mut Landing) -> Next<'_> {
    jump!(landing.clone())
}

fn no_attribute(landing: &mut Landing) -> Next<'_> {
    jump!(no_attribute(landing))
}

unsafe fn dangerous(_: &mut Landing) -> Next<'_> {
    Next::done(())
}

#[handler(landing)]
fn safe(landing: &mut Landing) -> Next<'_> {
    jump!(dangerous(landing))
}

#[allow(non_camel_case_types)]
struct u16(String);

#[handler(landing)]
fn no_primitive(landing: &mut Landing, text: u16) -> Next<'_> {
    jump!(no_primitive(landing, text))
}

struct Machine {
    landing: Landing,
}

#[handler(machine.landing)]
fn by_value(machine: Machine) -> Next<'static> {
    jump!(by_value(machine))
}

fn main() {}
