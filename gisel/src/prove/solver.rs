//! The solver: child processes that are kept alive and spoken to in SMT-LIB.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use num_bigint::BigUint;

use super::smt::Query;

/// About what z3 counts in a second. A limit in these units gives the same verdict on a busy machine.
const UNITS_PER_SECOND: f64 = 4e6;
/// The line that ends each reply.
const END: &str = "end-of-reply";

/// Why there is no solver to ask.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SolverError {
    /// It didn't start, or its pipes broke.
    #[error("can't run the solver `{0}`: {1}")]
    Start(String, std::io::Error),
    /// It started, but didn't answer as a solver does.
    #[error("`{0}` doesn't answer in SMT-LIB on its standard input and output")]
    Protocol(String),
}

/// How the processes are started and ended, for a program that also ends them on a signal.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Supervisor {
    pub start: fn(&mut Command) -> std::io::Result<Arc<Mutex<Child>>>,
    pub end: fn(&mut Child) -> std::io::Result<()>,
}

/// An SMT-LIB solver. Each thread that asks at once gets a process of its own.
pub struct Solver {
    command: Vec<String>,
    supervisor: Supervisor,
    identity: String,
    idle: Mutex<Vec<Process>>,
    mishaps: AtomicUsize,
}

/// How hard to try.
#[derive(Clone, Copy, Debug)]
pub(super) struct Effort {
    pub seconds: f64,
    /// Whether to share a context with earlier questions, which saves milliseconds but preprocesses less.
    pub incremental: bool,
}

pub(super) enum Answer {
    Unsatisfiable,
    /// The value of each of the query's unknowns.
    Satisfiable(Vec<BigUint>),
    /// It used up the effort.
    Unknown,
    /// It died, hung or made no sense, which may not happen again.
    Silent,
}

struct Process {
    child: Arc<Mutex<Child>>,
    supervisor: Supervisor,
    /// A thread does the writing, since a solver that hangs also stops reading.
    input: Sender<String>,
    output: Receiver<String>,
    /// Whether its context is set up for incremental questions, and how many it has been asked.
    shared: Option<u32>,
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.supervisor.end)(&mut self.child.lock().unwrap_or_else(PoisonError::into_inner));
    }
}

impl Process {
    fn start(command: &[String], supervisor: Supervisor) -> std::io::Result<Process> {
        let (program, args) = command.split_first().ok_or(std::io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let child = (supervisor.start)(&mut command)?;
        let (mut stdin, stdout) = {
            let mut child = child.lock().unwrap_or_else(PoisonError::into_inner);
            child.stdin.take().zip(child.stdout.take()).ok_or(std::io::ErrorKind::BrokenPipe)?
        };
        let (sender, output) = channel();
        std::thread::spawn(move || {
            BufReader::new(stdout).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let (input, pending) = channel::<String>();
        std::thread::spawn(move || pending.iter().try_for_each(|text| stdin.write_all(text.as_bytes())));
        Ok(Process { child, supervisor, input, output, shared: None })
    }

    /// The reply to `commands`, unless the process dies or is silent for too long.
    fn ask(&mut self, commands: &str, patience: Duration) -> Result<String, RecvTimeoutError> {
        let sent = self.input.send(format!("{commands}\n(echo \"{END}\")\n"));
        sent.map_err(|_| RecvTimeoutError::Disconnected)?;
        let (start, mut reply) = (Instant::now(), String::new());
        loop {
            let line = self
                .output
                .recv_timeout(patience.checked_sub(start.elapsed()).ok_or(RecvTimeoutError::Timeout)?)?;
            match line.trim().trim_matches('"') {
                END => return Ok(reply),
                "unsupported" | "success" => {}
                line => reply.extend([line, "\n"]),
            }
        }
    }
}

impl Solver {
    /// The solver that `command` starts: a program and its arguments. A bare z3 is told to read its input.
    ///
    /// # Errors
    /// Unless it starts and answers a trivial question rightly.
    pub fn new(command: Vec<String>) -> Result<Solver, SolverError> {
        let supervisor = Supervisor {
            start: |command| Ok(Arc::new(Mutex::new(command.spawn()?))),
            end: |child| child.kill().and_then(|()| child.wait().map(drop)),
        };
        Solver::supervised(command, supervisor)
    }

    /// As [`Self::new`], with its processes in the care of `supervisor`.
    #[doc(hidden)]
    pub fn supervised(mut command: Vec<String>, supervisor: Supervisor) -> Result<Solver, SolverError> {
        let shown = command.join(" ");
        if matches!(command.as_slice(), [program] if program.rsplit(['/', '\\']).next().is_some_and(|name| name.starts_with("z3")))
        {
            command.push("-in".to_owned());
        }
        let mut process =
            Process::start(&command, supervisor).map_err(|error| SolverError::Start(shown.clone(), error))?;
        let greeting =
            "(get-info :name)(get-info :version)(set-logic QF_BV)(check-sat)(assert false)(check-sat)";
        let reply = process.ask(greeting, Duration::from_secs(20)).unwrap_or_default();
        let about = reply.strip_suffix("sat\nunsat\n").ok_or(SolverError::Protocol(shown))?;
        let words = about.split('"').skip(1).step_by(2).chain(command[1..].iter().map(String::as_str));
        let identity = words.filter(|word| *word != "-in").collect::<Vec<_>>().join(" ");
        Ok(Solver {
            command,
            supervisor,
            identity,
            idle: Mutex::new(vec![process]),
            mishaps: AtomicUsize::new(0),
        })
    }

    /// Its name, version and arguments.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// How often it has been [silent](Answer::Silent).
    pub(super) fn mishaps(&self) -> usize {
        self.mishaps.load(Ordering::Relaxed)
    }

    pub(super) fn check(&self, query: &Query, effort: Effort) -> Answer {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        if let Some(mut process) = idle.or_else(|| Process::start(&self.command, self.supervisor).ok())
            && let Some(answer) = self.converse(&mut process, query, effort)
        {
            self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(process);
            return answer;
        }
        self.mishaps.fetch_add(1, Ordering::Relaxed);
        Answer::Silent
    }

    fn converse(&self, process: &mut Process, query: &Query, effort: Effort) -> Option<Answer> {
        let incremental = effort.incremental && query.logic == "QF_BV";
        // A shared context slows as it ages.
        let asked = process.shared.filter(|&asked| incremental && asked < 200);
        let mut commands = match asked {
            Some(_) => "(pop 1)".to_owned(),
            None => format!("(reset)(set-option :produce-models true)(set-logic {})", query.logic),
        };
        process.shared = incremental.then(|| asked.unwrap_or(0) + 1);
        let (push, units) =
            (if incremental { "(push 1)" } else { "" }, (effort.seconds * UNITS_PER_SECOND) as u32);
        let limit = |units| format!("(set-option :reproducible-resource-limit {units})");
        commands += &format!("{push}\n{}{}(check-sat){}", query.text, limit(units), limit(0));
        // z3's units keep time only roughly, and other solvers may ignore them.
        let slack = if self.identity.starts_with("Z3") { 10.0 } else { 1.0 };
        let patience = Duration::from_secs_f64(slack * (effort.seconds + 0.5));
        match process.ask(&commands, patience).ok()?.trim() {
            "unsat" => Some(Answer::Unsatisfiable),
            "sat" if query.unknowns.is_empty() => Some(Answer::Satisfiable(Vec::new())),
            "sat" => {
                let names: Vec<&str> = query.unknowns.iter().map(|(_, name)| name.as_str()).collect();
                let reply = process.ask(&format!("(get-value ({}))", names.join(" ")), patience).ok()?;
                values(&reply, &names).map(Answer::Satisfiable)
            }
            "unknown" => Some(Answer::Unknown),
            _ => None,
        }
    }
}

/// The value that follows each of `names` in a reply to `get-value`.
fn values(reply: &str, names: &[&str]) -> Option<Vec<BigUint>> {
    let mut words =
        reply.split(|c: char| c.is_whitespace() || "()_".contains(c)).filter(|word| !word.is_empty());
    let value = |name: &&str| {
        words.find(|word| word == name)?;
        let (digits, radix) = match words.next()? {
            "true" => ("1", 2),
            "false" => ("0", 2),
            word => match word.split_at_checked(2) {
                Some(("#b", digits)) => (digits, 2),
                Some(("#x", digits)) => (digits, 16),
                _ => (word.trim_start_matches("bv"), 10),
            },
        };
        BigUint::parse_bytes(digits.as_bytes(), radix)
    };
    names.iter().map(value).collect()
}
