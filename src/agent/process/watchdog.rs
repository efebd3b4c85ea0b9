//! A small `sh` process beside each job, which ends the job's tree. It outlives a worker that is killed.

use std::fs::File;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

const SCRIPT: &str = include_str!("watchdog.sh");
const PATIENCE: Duration = Duration::from_secs(10);

/// Dropping it ends the tree too, without waiting.
pub struct Watchdog {
    id: u64,
    process: Child,
}

impl Watchdog {
    pub fn start(lock: Option<&File>) -> std::io::Result<Self> {
        Self::listing_with(if cfg!(target_os = "linux") { "proc" } else { "ps" }, lock)
    }

    fn listing_with(source: &str, lock: Option<&File>) -> std::io::Result<Self> {
        let id = fastrand::u64(1 << 40..1 << 62);
        let path = format!("/usr/bin:/bin:{}", std::env::var("PATH").unwrap_or_default());
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SCRIPT, "sweepboard-watchdog", &id.to_string(), source]).current_dir("/");
        command.env_clear().env("PATH", path).env("LC_ALL", "C");
        // In a group of its own, it is spared when the worker's whole group is killed.
        command.process_group(0).stdin(Stdio::piped()).stderr(Stdio::null());
        // It prints nothing, and only holds the file open.
        command.stdout(lock.map(File::try_clone).transpose()?.map_or_else(Stdio::null, Stdio::from));
        Ok(Self { id, process: command.spawn()? })
    }

    /// Starts `command` in a group of its own, with a variable that marks even those descendants that leave it.
    pub async fn spawn(&mut self, command: &mut Command) -> std::io::Result<Child> {
        #[cfg(target_os = "linux")]
        brand(command, self.id);
        let child = command.env(format!("SWEEPBOARD_JOB_{}", self.id), "1").process_group(0).spawn()?;
        self.tell(&child.id().map(|group| group.to_string()).unwrap_or_default()).await;
        Ok(child)
    }

    /// Sends the tree SIGTERM, and SIGKILL four seconds later. Returns when it is gone.
    pub async fn end_tree(mut self) {
        self.tell("end").await;
        let _ = tokio::time::timeout(PATIENCE, self.process.wait()).await;
    }

    async fn tell(&mut self, line: &str) {
        if let Some(stdin) = &mut self.process.stdin {
            // It fails only if someone killed the watchdog, and the job then still ends its own child.
            let _ = stdin.write_all(format!("{line}\n").as_bytes()).await;
        }
    }
}

/// Marks even the descendants that clear their environment. Linux has not enforced the limit on file locks since 2.4,
/// but still hands it down and shows it in `/proc`. Unlike a subreaper, it tells one job's orphans from another's.
#[cfg(target_os = "linux")]
fn brand(command: &mut Command, id: u64) {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = Rlimit { current: Some(id), ..getrlimit(Resource::Locks) };
    // SAFETY: between fork and exec this makes one system call, and allocates nothing.
    unsafe {
        command.pre_exec(move || {
            // Under a lower hard limit, the other marks must do.
            let _ = setrlimit(Resource::Locks, limit);
            Ok(())
        });
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;

    /// The way of macOS, which Linux can try too.
    #[tokio::test]
    async fn ps_finds_an_orphan_that_left_the_session() {
        let mut watchdog = Watchdog::listing_with("ps", None).unwrap();
        let mut command = Command::new("perl");
        command
            .args(["-e", "use POSIX; exit if fork; setsid(); syswrite STDOUT, '!'; sleep 600"])
            .stdout(Stdio::piped());
        let mut child = watchdog.spawn(&mut command).await.unwrap();
        let mut pipe = child.stdout.take().unwrap();
        assert_eq!(pipe.read_u8().await.unwrap(), b'!');
        child.wait().await.unwrap();
        watchdog.end_tree().await;
        let closed = tokio::time::timeout(Duration::from_secs(60), pipe.read(&mut [0])).await;
        assert_eq!(closed.unwrap().unwrap(), 0);
    }
}
