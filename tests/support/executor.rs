//! The least that runs futures: one thread, which polls a task only after it was woken.

use std::pin::{Pin, pin};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

struct Alarm(usize, mpsc::Sender<usize>);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        _ = self.1.send(self.0);
    }
}

/// A waker, and where a message arrives each time that it is woken.
pub fn waker() -> (Waker, mpsc::Receiver<usize>) {
    let (sender, woken) = mpsc::channel();
    (Arc::new(Alarm(0, sender)).into(), woken)
}

pub fn poll<F: Future + ?Sized>(future: Pin<&mut F>, waker: &Waker) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(waker))
}

/// The next task that is woken. A wake that is lost fails the test.
pub fn next_woken(woken: &mpsc::Receiver<usize>) -> usize {
    woken.recv_timeout(Duration::from_secs(120)).expect("no task was woken")
}

pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    let (mut future, (waker, woken)) = (pin!(future.into_future()), waker());
    loop {
        match poll(future.as_mut(), &waker) {
            Poll::Ready(output) => return output,
            Poll::Pending => _ = next_woken(&woken),
        }
    }
}

/// Runs all the tasks side by side. `started` is called once each has been polled.
pub fn run_all<F: Future>(
    tasks: impl Iterator<Item = F>,
    started: impl FnOnce(),
) -> Vec<F::Output> {
    let (sender, woken) = mpsc::channel();
    let mut tasks: Vec<_> = tasks.map(|task| (Box::pin(task), None)).collect();
    let count = tasks.len();
    let mut step = |index: usize| {
        let (task, output @ None) = &mut tasks[index] else { return false };
        if let Poll::Ready(value) =
            poll(task.as_mut(), &Arc::new(Alarm(index, sender.clone())).into())
        {
            *output = Some(value);
        }
        output.is_some()
    };
    let mut ended = (0..count).filter(|&index| step(index)).count();
    started();
    while ended < count {
        ended += usize::from(step(next_woken(&woken)));
    }
    tasks.into_iter().map(|(_, output)| output.unwrap()).collect()
}
