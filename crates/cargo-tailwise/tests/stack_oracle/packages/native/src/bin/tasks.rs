//! Takes its worst path: a task of tokio.
async fn serve() -> usize {
    let mut request = [1u8; 60_000];
    tokio::task::yield_now().await;
    painted::below::<900_000, _>(|| std::hint::black_box(&mut request)[0]);
    painted::peak()
}

fn main() {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(1).thread_stack_size(16 << 20).on_thread_start(painted::paint).build().unwrap();
    println!("peak {}", runtime.block_on(runtime.spawn(Box::pin(serve()))).unwrap());
}
