//! Takes its worst path: futures that hold buffers.
use std::hint::black_box;
use std::task::{Context, Waker};

async fn fetch(tag: u8) -> u8 {
    let mut page = [tag; 90_000];
    std::future::ready(black_box(&mut page)).await[7]
}

async fn crawl() -> u8 {
    fetch(1).await + fetch(2).await
}

fn main() {
    painted::measure(|| _ = black_box(std::pin::pin!(crawl())).poll(&mut Context::from_waker(Waker::noop())));
}
