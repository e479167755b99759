//! Two threads that follow a script, for races that begin or end inside their scopes.

use super::{set_racing, spawn};
use loom::sync::mpsc::{Receiver, Sender, channel};
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// The turn of a thread that has ended.
const LAST: u32 = u32::MAX;

/// One thread's side of [`in_turns`].
pub struct Turns {
    /// The last turn that each thread has asked for. Loom does not see these, so they order nothing.
    own: Arc<AtomicU32>,
    other: Arc<AtomicU32>,
    tell: Sender<u32>,
    hear: Receiver<u32>,
    heard: Cell<u32>,
}

impl Turns {
    /// Returns when the other thread has ended its earlier turns. If it takes this one too, the two race.
    pub fn take(&self, turn: u32) {
        let (last, other) = (self.own.swap(turn, Relaxed), self.other.load(Relaxed));
        assert!(last < turn, "a thread takes its turns in order");
        // The second thread to come to a race begins it, and the second to leave ends it.
        if other > last {
            set_racing(other == turn && turn != LAST);
        }
        self.tell.send(turn).expect("the other thread waits for the last turn");
        while self.heard.get() < turn {
            self.heard.set(self.hear.recv().expect("the other thread takes the last turn"));
        }
    }

    fn play<R>(self, script: impl FnOnce(&Self) -> R) -> R {
        let result = script(&self);
        self.take(LAST);
        result
    }
}

/// Runs `there` on a new thread and `here` on this one. Each [takes](Turns::take) turns, which are numbered
/// from 1. Only a turn that both take is varied.
pub fn in_turns<A: Send + 'static, B>(
    there: impl FnOnce(&Turns) -> A + Send + 'static,
    here: impl FnOnce(&Turns) -> B,
) -> (A, B) {
    let ((tell_there, hear_there), (tell_here, hear_here)) = (channel(), channel());
    let (near, far): (Arc<AtomicU32>, Arc<AtomicU32>) = Default::default();
    let side = |own, other, tell, hear| Turns { own, other, tell, hear, heard: Cell::new(0) };
    let turns = side(far.clone(), near.clone(), tell_here, hear_there);
    let other = spawn(move || turns.play(there));
    let own = side(near, far, tell_there, hear_here).play(here);
    (other.join().expect("a panic ends the whole check"), own)
}
