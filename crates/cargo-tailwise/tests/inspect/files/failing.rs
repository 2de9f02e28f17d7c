fn brittle(n: u64) -> u64 {
    assert!(n != 5, "five is unlucky");
    if n == 0 { 0 } else { 1 + brittle(n - 1) }
}

fn runaway(n: u64) -> u64 {
    1 + runaway(n + 1)
}

fn stuck(n: u64) -> u64 {
    while n == 3 {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    if n == 0 { 0 } else { 1 + stuck(n - 1) }
}

fn greedy(n: u64, hoard: &mut Vec<Vec<u8>>) {
    hoard.push(vec![1; 1 << 20]);
    greedy(n + 1, hoard)
}

fn quitter(n: u64) -> u64 {
    if n == 0 { std::process::exit(7) } else { quitter(n - 1) }
}
