//! Makes a plan's faults happen. The servers ask at each fault's point, and wait until it has struck.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use serde_json::json;

use super::script::{self, EDITS};
use super::{Fault, Plan, Point};
use crate::github::When;
use crate::model::{Step, StreamFault};
use crate::runner::{Running, Scene};

/// A fault whose point has come, and what to drop once it has struck.
type Due = (Fault, Sender<()>);

pub(super) struct Injector<'a> {
    scene: &'a Scene,
    branch: &'static str,
    due: Receiver<Due>,
    pub struck: Vec<Fault>,
    /// Each push by a person: its branch and its commit.
    pub persons_commits: Vec<(&'static str, String)>,
}

impl<'a> Injector<'a> {
    /// Also gives the model its script. `branch` is the one that a person moves.
    pub(super) fn arm(scene: &'a Scene, plan: &Plan, branch: &'static str) -> Self {
        let (announcer, due) = channel();
        for &(point, fault) in &plan.faults {
            let when = || match point {
                Point::Request(nth) => Some(scene.github.on("*").nth(nth)),
                Point::Write(nth) => Some(scene.github.on_write().nth(nth)),
                Point::Turn(_) => None,
            };
            if let Some((announcing, failing)) = when().zip(when()) {
                let announcer = announcer.clone();
                announcing.before(move || announce(&announcer, fault));
                fail_github(failing, fault);
            }
        }
        scene.model.extend([model(plan.clone(), announcer, scene.model.key())]);
        Self { scene, branch, due, struck: Vec::new(), persons_commits: Vec::new() }
    }

    /// Waits a moment for a fault to fall due, and does its part that is not a reply.
    pub(super) fn serve(&mut self, running: &Running) {
        let Ok((fault, _struck)) = self.due.recv_timeout(Duration::from_millis(20)) else { return };
        self.struck.push(fault);
        match fault {
            Fault::ExpiredToken => self.scene.github.advance(Duration::from_mins(61)),
            Fault::Cancellation => running.signal("INT"),
            Fault::MovedBranch { clashing } => {
                let text = format!("A person's push {}\n", self.persons_commits.len());
                let files = [(if clashing { EDITS[0] } else { "by-person.txt" }, text.as_str())];
                let commit = self.scene.repo.commit(self.branch, "maintainer", "Meanwhile", &files);
                self.persons_commits.push((self.branch, commit));
            }
            _ => {}
        }
    }
}

fn announce(announcer: &Sender<Due>, fault: Fault) {
    let (struck, wait) = channel();
    // Both fail once the run is over, and then nothing is left to strike.
    let _ = announcer.send((fault, struck));
    let _ = wait.recv();
}

fn fail_github(when: When, fault: Fault) {
    match fault {
        Fault::ServerError(status, times) => when.times(times).fail(status),
        Fault::RateLimit => when.reply(
            429,
            &[("retry-after", "1")],
            json!({ "message": "You have exceeded a secondary rate limit." }),
        ),
        Fault::CutStream => when.store_then_hang_up(),
        Fault::LostReply => when.store_then_fail(502),
        Fault::ExpiredToken | Fault::MovedBranch { .. } | Fault::Cancellation => {}
    }
}

/// The script, with the faults of each turn before its answer. Errors quote the key, as some gateways do.
fn model(plan: Plan, announcer: Sender<Due>, key: &'static str) -> Step {
    let waiting = Mutex::new(plan.faults.clone());
    let setbacks = Mutex::new(Vec::new());
    Step::from_request(move |request| {
        let turn = script::turn(request);
        let step = script::step(&plan, turn);
        let mut setbacks = setbacks.lock().expect("no request has panicked");
        let mut waiting = waiting.lock().expect("no request has panicked");
        for (_, fault) in waiting.extract_if(.., |it| matches!(it.0, Point::Turn(at) if at == turn))
        {
            announce(&announcer, fault);
            setbacks.extend(match fault {
                Fault::ServerError(status, times) => {
                    vec![Step::error(status, &format!("upstream failed for {key}")); times]
                }
                Fault::RateLimit => vec![Step::error(429, "rate limit reached")],
                Fault::CutStream => vec![step.clone().interrupted(StreamFault::Disconnect)],
                _ => Vec::new(),
            });
        }
        setbacks.pop().unwrap_or(step)
    })
    .forever()
}
