//! Layer 2: running cycles, on whichever threads have time.
//!
//! A cycle is an `async fn` that awaits flips, graces and jobs. Any thread can take it a step further: a
//! worker, a thread that allocates, or one that waits in `collect`. So one description of a cycle
//! serves with workers and without, and nobody ever waits for a thread that has not been scheduled
//! to start it.
//!
//! | Part | Does | Knows |
//! |---|---|---|
//! | [`Governor`](governor::Governor) | Asks the policy, and keeps its history | |
//! | [`Runner`](runner::Runner) | Takes the cycles in its two lanes a step further | The governor |
//! | [`Scheduler`](scheduler::Scheduler) | Makes cycles from the collector's [`Plan`] | The runner |
//! | [`Crew`](crew::Crew) | Has workers, or a waiting thread, use the runner | The scheduler |
//! | [`Pacer`](pacer::Pacer), [`Stress`](stress::Stress) | Answer the program's threads between scopes | The crew |

mod breakpoints;
mod crew;
mod cycle;
mod governor;
mod hold;
mod job;
mod lane;
mod owner;
mod pacer;
mod plan;
mod pool;
mod report;
mod runner;
mod scheduler;
mod stress;
mod team;

pub use breakpoints::Breakpoint;
pub(crate) use cycle::Cycle;
pub use hold::Hold;
pub(crate) use job::{Cursor, Job, Worker, each};
pub(crate) use owner::Engine;
pub(crate) use plan::Plan;
