// A local heap and a scope stay on their thread.
use chromagc::Heap;

fn send(_: impl Send) {}

fn main() {
    let local = Heap::builder().build_local().unwrap();
    send(&local);
    send(local);
    Heap::new().scope(|s| send(s));
}
