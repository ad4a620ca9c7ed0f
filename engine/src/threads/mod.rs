//! Running a network on several threads, with the results of one to the last bit.
//!
//! Each thread has an arena of its own, laid out like the session's, and an *agenda*: the rows of each step that fall
//! to it, in the plan's order. What one thread computes and another needs goes to it in a *parcel*. The threads share
//! no other memory, and wait for nothing but parcels.

mod demand;
mod division;
mod network;
mod post;

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Barrier};
use std::thread::JoinHandle;

use corehum_kernels::{AlignedFloats, FlushDenormals};

use self::division::{Division, Task};
use self::post::{Closed, Post};
use crate::plan::Loaded;
use crate::{Error, Plan};

/// The most threads that a run uses, which is the cores of a Raspberry Pi.
pub const MOST_THREADS: usize = 4;

/// The caller's part of a network, and the workers that do the rest. They sleep between windows.
pub struct Team {
    agenda: Vec<Task>,
    post: Arc<Post>,
    workers: Vec<JoinHandle<()>>,
}

impl Team {
    /// Starts workers for up to `threads` threads in all, unless the plan would gain too little from them.
    pub fn spawn(plan: &Plan, threads: usize) -> Result<Option<Self>, Error> {
        let Some(Division { mut agendas, parcels }) = Division::best(&plan.0, threads.min(MOST_THREADS)) else {
            return Ok(None);
        };
        let mut team = Self { agenda: agendas.remove(0), post: Arc::new(Post::new(parcels)), workers: Vec::new() };
        for agenda in agendas {
            let (Plan(plan), post, started) = (plan.clone(), Arc::clone(&team.post), Arc::new(Barrier::new(2)));
            let (mut memory, ready) = (AlignedFloats::zeroed(plan.arena_len + plan.scratch_len), Arc::clone(&started));
            let serve = move || {
                let (_mode, (arena, scratch)) = (FlushDenormals::enable(), memory.split_at_mut(plan.arena_len));
                ready.wait();
                while follow(&agenda, &plan, &post, arena, scratch).is_ok() {}
            };
            let worker = std::thread::Builder::new().name("corehum-worker".into()).spawn(serve);
            team.workers.push(worker.map_err(Error::Thread)?);
            // A thread allocates as it starts, so let it finish that now.
            started.wait();
        }
        Ok(Some(team))
    }

    pub fn threads(&self) -> usize {
        1 + self.workers.len()
    }

    /// Whether it can run, which it cannot once one of its threads has panicked.
    pub fn is_whole(&self) -> bool {
        !self.post.is_closed()
    }

    /// Runs the network on the inputs in `arena`. Panics if any thread does.
    pub fn run(&self, plan: &Loaded, arena: &mut [f32], scratch: &mut [f32]) {
        assert!(follow(&self.agenda, plan, &self.post, arena, scratch).is_ok(), "a worker thread panicked");
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.post.close();
        self.workers.drain(..).for_each(|worker| _ = worker.join());
    }
}

/// Does one thread's part of one run.
fn follow(agenda: &[Task], plan: &Loaded, post: &Post, arena: &mut [f32], scratch: &mut [f32]) -> Result<(), Closed> {
    let work = || {
        for task in agenda {
            match task {
                Task::Compute(step, channels) => plan.layers.run_part(step, channels.clone(), arena, scratch),
                Task::Send(parcel) => post.send(*parcel, arena),
                Task::Receive(parcel) => post.receive(*parcel, arena)?,
            }
        }
        Ok(())
    };
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        // The others would wait for ever for this thread's parcels.
        post.close();
        panic::resume_unwind(panic)
    })
}
