//! Downloads, `finished` and `ready` as futures.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Poll, Wake, Waker};

use vkarena::{Context, Result};

use super::{LARGE, card, count};
use crate::assert_fails;
use crate::support::executor::{block_on, next_woken, poll, run_all, waker};
use crate::support::shim::{self, Fault, held_dispatches};
use crate::support::{builder, gpu, several_queues};

async fn request(gpu: &Context, value: u32) -> Result<Vec<u32>> {
    gpu.ready().await?;
    let download = {
        let frame = gpu.frame();
        let mut x = frame.upload(&[value; 4])?;
        count(gpu, &mut x, 1);
        x.download()?
    };
    download.await
}

#[test]
fn a_thousand_tasks_on_one_thread_each_get_their_own_result() {
    for (gpu, stalls) in [(gpu(), false), (card(), true)] {
        let streams = [(); 2].map(|()| gpu.stream().unwrap());
        // On a stalled device, a task that blocked the thread would keep all the others from starting.
        shim::stall(stalls);
        let tasks = (0..1000).map(|value| request(&streams[value as usize % 2], value));
        for (value, result) in (0..).zip(run_all(tasks, || shim::stall(false))) {
            assert_eq!(result.unwrap(), [3 * value + 1; 4]);
        }
    }
}

#[test]
fn futures_are_send_and_borrow_nothing() {
    fn spawn<F: Future<Output: Send> + Send + 'static>(future: F) -> F::Output {
        std::thread::spawn(|| block_on(future)).join().unwrap()
    }
    let gpu = gpu();
    let download = gpu.upload(&[1u8, 2]).unwrap().download().unwrap();
    assert_eq!(spawn(download.into_future()).unwrap(), [1, 2]);
    spawn(gpu.finished()).and(spawn(gpu.ready())).unwrap();
    assert_eq!(
        spawn(gpu.alloc::<u8>(0).unwrap().download().unwrap().into_future()).unwrap(),
        [0u8; 0]
    );
}

#[test]
fn finished_covers_the_work_before_the_call_on_its_own_stream_and_no_more() {
    let gpu = card();
    let (other, mut x, mut y) =
        (gpu.stream().unwrap(), gpu.zeros(1).unwrap(), gpu.zeros(1).unwrap());
    count(&other, &mut y, 1);
    other.flush().unwrap();
    count(&gpu, &mut x, 1);
    let finished = gpu.finished();
    count(&gpu, &mut x, 1);
    gpu.flush().unwrap();
    assert_eq!(held_dispatches(), 3);
    block_on(finished).unwrap();
    assert_eq!(held_dispatches(), 2);
}

#[test]
fn a_pending_future_wakes_its_newest_waker_and_an_earlier_batch_does_not_wait_for_a_later() {
    let gpu = card();
    let mut x = gpu.upload(&[1]).unwrap();
    shim::stall(true);
    let mut early = x.download().unwrap().into_future();
    count(&gpu, &mut x, 1);
    let mut late = x.download().unwrap().into_future();
    let [(old, never), (new, woken)] = [(); 2].map(|()| waker());
    assert!(poll(Pin::new(&mut late), Waker::noop()).is_pending());
    assert!(poll(Pin::new(&mut early), &old).is_pending());
    assert!(poll(Pin::new(&mut early), &new).is_pending());
    shim::stall(false);
    next_woken(&woken);
    assert!(matches!(poll(Pin::new(&mut early), &new), Poll::Ready(Ok(values)) if values == [1]));
    assert_eq!((block_on(late).unwrap(), never.try_recv().ok()), (vec![4], None));
    assert_fails!(block_on(early), InvalidArgument, "after it had ended");
}

#[test]
fn ready_is_pending_before_more_work_would_block() {
    let gpu = card();
    let (mut x, (waker, woken)) = (gpu.zeros::<u32>(1).unwrap(), waker());
    shim::stall(true);
    let mut runs = 0;
    let mut ready = loop {
        let mut ready = Box::pin(gpu.ready());
        match poll(ready.as_mut(), &waker) {
            Poll::Ready(result) => result.map(|()| count(&gpu, &mut x, 1)).unwrap(),
            Poll::Pending => break ready,
        }
        runs += 1;
    };
    assert!(runs >= 40, "{runs}");
    block_on(gpu.stream().unwrap().ready()).unwrap();
    shim::stall(false);
    next_woken(&woken);
    assert!(matches!(poll(ready.as_mut(), &waker), Poll::Ready(Ok(()))));
}

#[test]
fn a_dropped_future_leaks_neither_memory_nor_its_waker() {
    struct Task;
    impl Wake for Task {
        fn wake(self: Arc<Self>) {}
    }
    let (gpu, task) = (card(), Arc::new(Task));
    shim::stall(true);
    for _ in 0..3 {
        let download = gpu.upload(&[1; LARGE]).unwrap().download().unwrap();
        assert!(poll(pin!(download.into_future()), &task.clone().into()).is_pending());
        assert!(poll(pin!(gpu.finished()), &task.clone().into()).is_pending());
    }
    assert_eq!((Arc::strong_count(&task), gpu.holders()), (1, vec![]));
    shim::stall(false);
    gpu.trim().unwrap();
    assert_eq!(gpu.memory().reserved, 0);
}

#[test]
fn a_lost_device_wakes_every_future_with_the_error() {
    shim::simulate(several_queues());
    let gpu = builder(shim::install).build().unwrap();
    let streams = [(); 3].map(|()| gpu.stream().unwrap());
    shim::stall(true);
    let tasks = (0..300).map(|value| request(&streams[value as usize % 3], value));
    let code = ash::vk::Result::ERROR_DEVICE_LOST;
    for result in run_all(tasks, || shim::inject(Fault::After { skip: 0, times: 1, code })) {
        assert_fails!(result, DeviceLost);
    }
    assert_fails!(block_on(gpu.finished()), DeviceLost);
    assert_fails!(block_on(gpu.ready()), DeviceLost);
    shim::heal();
}

/// An executor may poll a task inside `wake`, and so close the device on the waiter thread.
#[test]
fn a_waker_may_panic_or_shut_the_context_down() {
    struct Inline(std::sync::Mutex<Option<Box<dyn FnOnce() + Send>>>);
    impl Wake for Inline {
        fn wake(self: Arc<Self>) {
            self.0.lock().unwrap().take().unwrap()();
        }
    }
    let inline = |work: Box<dyn FnOnce() + Send>| Waker::from(Arc::new(Inline(Some(work).into())));
    shim::simulate(several_queues());
    let gpu = builder(shim::install).build().unwrap();
    shim::stall(true);
    drop(gpu.zeros::<u32>(1).unwrap());
    let (futures, (sender, closed)) =
        (Arc::new(std::sync::Mutex::new(Vec::new())), std::sync::mpsc::channel());
    let (mut first, mut second, owned) =
        (Box::pin(gpu.finished()), Box::pin(gpu.finished()), futures.clone());
    assert!(poll(first.as_mut(), &inline(Box::new(|| panic!("inside a waker")))).is_pending());
    let close = move || {
        owned.lock().unwrap().clear();
        sender.send(gpu.shutdown()).unwrap();
    };
    assert!(poll(second.as_mut(), &inline(Box::new(close))).is_pending());
    futures.lock().unwrap().extend([first, second]);
    shim::stall(false);
    closed.recv().unwrap().unwrap();
    assert!(shim::census().objects.is_empty());
}
