//! The page of `trace --html`, in a headless Chromium.

use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use crate::{FAILING, Folder, NUMBERS, STRUCTURES, file};

const HELPERS: &str = r#"
    const all = (selector) => [...document.querySelectorAll(selector)].map((it) => it.textContent);
    const text = (selector) => all(selector).join("|");
    const frames = (side) => all(`#${side} .frames li > :first-child`);
    const press = (key) => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    const report = (value) => document.documentElement.replaceChildren(JSON.stringify(value));
    const box = (selector) => document.querySelector(selector).getBoundingClientRect();
"#;

/// No window is narrower than 500 px, which has the same styles as 390.
const PHONE: &str = "--window-size=500,800";
const LAPTOP: &str = "--window-size=1280,720";

/// Opens the page for `expression`, and returns what `script` reports.
fn browse(folder: &Folder, expression: &str, flags: &[&str], script: &str) -> Option<Value> {
    folder.run(&["trace", "a.rs", expression, "--html", "page.html"]);
    let page = folder.read("page.html");
    assert!(!page.contains("http:") && !page.contains("https:") && !page.contains(" src=\""));
    open(folder, &page, flags, script)
}

/// What `script` reports at the end of `page`. Without a Chromium there is nothing to test, which is
/// a failure in CI.
fn open(folder: &Folder, page: &str, flags: &[&str], script: &str) -> Option<Value> {
    fs::write(
        folder.path("test.html"),
        format!("{page}<script>{{ {HELPERS} {script} }}</script>"),
    )
    .unwrap();

    let path = env::var_os("PATH").unwrap();
    let names = ["chromium", "chromium-browser", "google-chrome"];
    let browser = env::split_paths(&path)
        .flat_map(|directory| names.map(|name| directory.join(name)))
        .find(|it| it.is_file());
    let Some(browser) = browser else {
        assert!(env::var_os("CI").is_none(), "no chromium on PATH");
        eprintln!("skipped: no chromium on PATH");
        return None;
    };
    let mut browser = Command::new(browser);
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    browser.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--dump-dom",
    ]);
    browser.arg(format!(
        "--user-data-dir={}",
        folder.path("profile").display()
    ));
    #[cfg(unix)]
    if rustix::process::geteuid().is_root() {
        browser.arg("--no-sandbox");
    }
    let output = browser
        .args(flags)
        .arg(format!("file://{}", folder.path("test.html").display()))
        .output()
        .unwrap();
    let dom = String::from_utf8(output.stdout).unwrap();
    let json = dom
        .split_once("<html lang=\"en\">")
        .and_then(|(_, rest)| rest.trim().strip_suffix("</html>"));
    let json = json.unwrap_or_else(|| panic!("{dom}{}", String::from_utf8_lossy(&output.stderr)));
    Some(serde_json::from_str(json).unwrap_or_else(|_| panic!("the script did not report: {dom}")))
}

#[test]
fn steps_by_keys_slider_and_clicks() {
    let script = r##"
        const seen = [];
        const look = () => seen.push([text("#expression"), frames("plain"), frames("lowered")]);
        look();
        press("ArrowRight"); press("ArrowRight"); press("ArrowRight"); press("ArrowLeft"); look();
        press("End"); look();
        const slider = document.querySelector("input[type=range]");
        slider.value = 1; slider.dispatchEvent(new Event("input")); look();
        document.querySelector("#tree li:last-child").click(); look();
        const charts = [...document.querySelectorAll(".on-stack")].map((it) => it.getBBox().height);
        report({ seen, charts, names: all(".side h2"), repeats: all("#tree li:has(.again)"), page: getComputedStyle(document.body).backgroundColor });"##;
    let Some(report) = browse(&file(NUMBERS), "fib(3)", &[], script) else {
        return;
    };
    let expected = json!({
        "seen": [
            ["fib(3)", ["fib(3)"], ["fib(0)"]],
            ["(fib(1) + fib(0)) + fib(1)", ["fib(3)", "fib(2)", "fib(1)"], ["fib(2)"]],
            ["2", ["fib(3) = 2"], ["fib(3)"]],
            ["fib(2) + fib(1)", ["fib(3)", "fib(2)"], ["fib(1)"]],
            ["1 + fib(1)", ["fib(3)", "fib(1)"], ["fib(3)"]],
        ],
        "charts": [3, 1],
        "names": ["plain", "#[tailrec(tabulate)]"],
        "repeats": ["fib(1) = 1repeated"],
        "page": "rgb(246, 246, 243)",
    });
    assert_eq!(report, expected);
}

#[test]
fn markup_in_a_value_stays_text_in_the_dark_too() {
    let call = r#"echo("</script><img id=x><!--/* data */", 0)"#;
    let script = r##"report([
        frames("plain")[0] === document.title.split(" · ")[0], frames("plain")[0].length,
        document.images.length, getComputedStyle(document.body).backgroundColor,
    ])"##;
    let Some(report) = browse(
        &file(STRUCTURES),
        call,
        &["--blink-settings=preferredColorScheme=0"],
        script,
    ) else {
        return;
    };
    assert_eq!(report, json!([true, call.len(), 0, "rgb(20, 23, 27)"]));
}

#[test]
fn a_run_that_overflows_is_cut_and_says_so() {
    let script = r##"press("End"); report([text("#notice"), text("#position"), frames("lowered"), text("#lowered .calls"), text("#lowered .value")])"##;
    let Some(report) = browse(&file(NUMBERS), "sum(400_000)", &[], script) else {
        return;
    };
    crate::assert_has(
        report[0].as_str().unwrap(),
        &["overflowed the stack", "first 1,000 calls"],
    );
    assert_eq!(
        report.as_array().unwrap()[1..],
        [
            json!("1,000 / 1,000"),
            json!(["sum(399001)"]),
            json!("400,001"),
            json!("80000200000")
        ]
    );
}

#[test]
fn a_cut_run_gives_its_true_peak() {
    let script = r##"report([all(".peak"), all(".value")])"##;
    let Some(report) = browse(&file(NUMBERS), "sum(5000)", &[], script) else {
        return;
    };
    let expected = json!([
        ["peak 5,001, and 1,000 in the calls shown", "peak 1"],
        ["12502500", "12502500"]
    ]);
    assert_eq!(report, expected);
}

#[test]
fn a_phone_and_a_keyboard_reach_the_call_that_panicked() {
    let script = r##"
        const tree = document.querySelector("#tree");
        tree.focus();
        const down = () => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown", bubbles: true }));
        down(); down();
        const reached = text("#tree .current");
        const chart = document.querySelector("svg");
        for (const type of ["pointerdown", "pointermove", "pointercancel"]) {
            chart.dispatchEvent(new PointerEvent(type, { pointerType: "touch", buttons: 1, clientX: 1 }));
        }
        const afterTouch = text("#tree .current");
        press("End");
        document.body.style.width = "390px";
        const cut = [...document.querySelectorAll("section, h1, h2, h3, dd, nav, .frames span")]
            .filter((it) => it.getBoundingClientRect().right > document.body.getBoundingClientRect().right || it.scrollWidth > it.clientWidth + 1);
        report([reached, afterTouch, all("#tree li:has(.panicked)"), text("#expression"), cut.map((it) => it.textContent)]);"##;
    let Some(report) = browse(&file(FAILING), "brittle(8)", &[PHONE], script) else {
        return;
    };
    let expression = "1 + (1 + (1 + brittle(5) panics))";
    assert_eq!(
        report,
        json!([
            "brittle(6)",
            "brittle(6)",
            ["brittle(5)panicked"],
            expression,
            []
        ])
    );
}

#[test]
fn the_labels_of_a_deep_tree_stay_in_its_box() {
    let script = r##"
        const outside = () => [...document.querySelectorAll("#tree li")].filter((row) => {
            const label = new Range();
            label.selectNodeContents(row);
            const { left, right } = label.getBoundingClientRect();
            return left < box("#tree").left || right > box("#tree").right;
        }).length;
        const seen = [];
        for (const width of ["", "320px"]) {
            document.body.style.width = document.querySelector("main").style.width = width;
            document.querySelector("main").style.display = width && "block";
            press("Home"); seen.push(outside());
            document.querySelector("#tree li:last-child").click(); seen.push(outside());
            press("End"); seen.push(outside());
        }
        report([all("#tree li").length, seen]);"##;
    let call = r#"echo("a_label_that_is_wider_than_the_box", 60)"#;
    let Some(report) = browse(&file(STRUCTURES), call, &[LAPTOP], script) else {
        return;
    };
    assert_eq!(report, json!([61, [0, 0, 0, 0, 0, 0]]));
}

#[test]
fn a_value_keeps_its_spaces() {
    let script = r##"report(["h1", "#expression", ".value", ".frames span", "#tree li"].map((it) => document.querySelector(it).innerText))"##;
    let (call, value) = (r#"echo("a    b", 1)"#, r#""a    b""#);
    let Some(report) = browse(&file(STRUCTURES), call, &[], script) else {
        return;
    };
    assert_eq!(
        report,
        json!([format!("{call} = {value}"), call, value, call, call])
    );
}

#[test]
fn the_selected_call_stays_in_the_window() {
    let script = r##"
        const lost = (target, key, times) => Array.from({ length: times }).filter(() => {
            document.querySelector(target).dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
            const { top, bottom } = box("#tree .current");
            return top < Math.max(box("nav").bottom, box("#tree").top) - 1 || bottom > Math.min(innerHeight, box("#tree").bottom) + 1;
        }).length;
        const stepping = lost("body", "ArrowRight", 121);
        const scrolled = scrollY;
        const inTree = lost("#tree", "ArrowDown", 60) + lost("#tree", "ArrowUp", 60);
        scrollTo(0, document.body.scrollHeight);
        report({ stepping, scrolled, inTree, atTheEnd: lost("body", "ArrowRight", 121) });"##;
    // A step leaves the page where it is, so on a phone the tree stays below the frames.
    for (window, stepping) in [(LAPTOP, 0), (PHONE, 121)] {
        let Some(report) = browse(&file(NUMBERS), "sum(60)", &[window], script) else {
            return;
        };
        let expected = json!({ "stepping": stepping, "scrolled": 0, "inTree": 0, "atTheEnd": 0 });
        assert_eq!(report, expected, "{window}");
    }
}

#[test]
fn a_drag_stays_with_the_chart_that_it_began_on() {
    let script = r##"
        const [own, other] = [box("#plain svg"), box("#lowered svg")];
        const mouse = (type, clientX, buttons) => {
            const event = new PointerEvent(type, { pointerType: "mouse", bubbles: true, clientX, buttons });
            document.elementFromPoint(clientX, own.top + 5).dispatchEvent(event);
            return document.querySelector("#slider").valueAsNumber;
        };
        const middle = own.left + own.width * 0.55;
        mouse("pointerdown", own.left + 1, 1);
        const dragged = [middle, other.left + 1, 1].map((x) => mouse("pointermove", x, 1));
        const released = mouse("pointermove", middle, 0);
        mouse("pointerdown", 1, 1);
        report({ dragged, released, fromElsewhere: mouse("pointermove", middle, 1) });"##;
    let Some(report) = browse(&file(NUMBERS), "sum(4)", &[LAPTOP], script) else {
        return;
    };
    assert_eq!(
        report,
        json!({ "dragged": [5, 9, 0], "released": 0, "fromElsewhere": 0 })
    );
}

#[test]
fn back_returns_to_the_step_that_was_left() {
    let folder = file(NUMBERS);
    folder.ok(&["trace", "a.rs", "sum(3)", "--html", "page.html"]);
    // Chromium never prints a document that navigates, so the page does that in a frame.
    let outer = r#"<html lang="en"><iframe src="page.html"></iframe>"#;
    let script = r##"(async () => {
        const frame = document.querySelector("iframe");
        const part = (selector) => frame.contentDocument.querySelector(selector);
        const loaded = () => new Promise((done) => (frame.onload = () => setTimeout(done)));
        await loaded();
        part("#forward").click(); part("#forward").click();
        frame.contentWindow.location.assign("about:blank");
        await loaded();
        history.back();
        await loaded();
        report([part("#slider").value, part("#position").textContent, part("#tree .current").innerText]);
    })()"##;
    let flags = [
        "--virtual-time-budget=10000",
        "--allow-file-access-from-files",
    ];
    let Some(report) = open(&folder, outer, &flags, script) else {
        return;
    };
    assert_eq!(report, json!(["2", "3 / 8", "sum(1)"]));
}
