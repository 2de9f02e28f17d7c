//! The processes that search. One that ends or falls silent is replaced, and goes on from the corpus.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tailwise_program::cargo::process::{self, Family};
use tailwise_search::{Counts, Message, Settings};

use super::confirming::Confirmer;
use super::hints::Reached;

/// Each may take 2 GiB.
const MOST_SEARCHERS: usize = 4;
const WAIT: Duration = Duration::from_millis(50);
/// Longer than the search itself waits for a run.
const SILENCE: Duration = Duration::from_secs(10);
/// If so many end before any has finished a run, none ever will.
const MOST_FALSE_STARTS: u64 = 20;

pub struct Searchers {
    program: PathBuf,
    settings: Settings,
    /// Each with the time of its last message.
    running: Vec<(Family, Instant)>,
    /// With the index of the process. `None` is the end of its output.
    sender: Sender<(usize, Option<Message>)>,
    receiver: Receiver<(usize, Option<Message>)>,
    pub counts: Counts,
}

impl Searchers {
    pub fn start(program: &Path, settings: Settings) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let mut searchers: Self = Self {
            program: program.to_owned(),
            settings,
            running: Vec::new(),
            sender,
            receiver,
            counts: Counts::default(),
        };
        // One processor confirms.
        let spare: usize = thread::available_parallelism().map_or(1, usize::from) - 1;
        for index in 0..spare.clamp(1, MOST_SEARCHERS) {
            searchers.running.push(searchers.spawn(index)?);
        }
        Ok(searchers)
    }

    /// Passes on what has come. If `may_wait`, it waits a little for something.
    pub fn receive(
        &mut self,
        may_wait: bool,
        confirmer: &mut Confirmer<'_>,
        reached: &mut Reached<'_>,
    ) -> Result<()> {
        let first = may_wait
            .then(|| self.receiver.recv_timeout(WAIT).ok())
            .flatten();
        for (index, message) in Vec::from_iter(first.into_iter().chain(self.receiver.try_iter())) {
            self.running[index].1 = Instant::now();
            match message {
                Some(Message::Candidate {
                    pattern,
                    limit,
                    is_novel,
                }) => confirmer.add(pattern, limit, is_novel),
                Some(Message::Progress { counts, depths }) => {
                    self.counts += counts;
                    depths
                        .into_iter()
                        .for_each(|(address, levels)| reached.note_depth(address, levels));
                }
                None => self.replace(index)?,
            }
        }
        for (Family(child), heard) in self
            .running
            .iter_mut()
            .filter(|it| it.1.elapsed() > SILENCE)
        {
            *heard = Instant::now();
            _ = child.kill();
        }
        Ok(())
    }

    pub fn stop(self) -> Counts {
        self.counts
    }

    fn replace(&mut self, index: usize) -> Result<()> {
        let child = &mut self.running[index].0.0;
        _ = child.kill();
        let status: ExitStatus = child.wait()?;
        if status.code() != Some(tailwise_search::WORN.into()) {
            self.counts.runs += 1;
            self.counts.crashes += 1;
        }
        ensure!(
            self.counts.crashes < MOST_FALSE_STARTS || self.counts.runs > self.counts.crashes,
            "EXPR ends the process ({status}) whatever its input, so nothing was searched"
        );

        self.running[index] = self.spawn(index)?;
        Ok(())
    }

    fn spawn(&self, index: usize) -> Result<(Family, Instant)> {
        let mut command: Command = Command::new(&self.program);
        command
            .stdin(process::file_with(&serde_json::to_vec(&self.settings)?)?)
            .stdout(Stdio::piped())
            .env("RUST_BACKTRACE", "0");
        let mut family: Family = Family::start(&mut command)?;
        let lines = BufReader::new(family.0.stdout.take().context("there is no stdout")?).lines();
        let sender: Sender<(usize, Option<Message>)> = self.sender.clone();
        thread::spawn(move || {
            let messages = lines
                .map_while(Result::ok)
                .filter_map(|it| serde_json::from_str(&it).ok());
            messages
                .map(Some)
                .chain([None])
                .try_for_each(|it| sender.send((index, it)).ok())
        });
        Ok((family, Instant::now()))
    }
}
