//! Every tag that a comment can carry.

use std::fmt::{self, Display};

use super::{Stage, text};

words! {
    TagKind {
        ResearchStarted = "RESEARCH:STARTED",
        ResearchComplete = "RESEARCH:COMPLETE",
        ResearchSkip = "RESEARCH:SKIP",
        BuildStarted = "BUILD:STARTED",
        BuildComplete = "BUILD:COMPLETE",
        BuildBlocked = "BUILD:BLOCKED",
        LintPass = "LINT:PASS",
        LintSkip = "LINT:SKIP",
        LintFail = "LINT:FAIL",
        ReviewStarted = "REVIEW:STARTED",
        ReviewPass = "REVIEW:PASS",
        ReviewPassWithNotes = "REVIEW:PASS_WITH_NOTES",
        ReviewReject = "REVIEW:REJECT",
        /// From Test or Integrate: the branch has commits that no review saw. Back to Review, at no retry.
        ReviewStale = "REVIEW:STALE",
        CovPass = "COV:PASS",
        CovSkip = "COV:SKIP",
        CovFail = "COV:FAIL",
        TestStarted = "TEST:STARTED",
        TestPass = "TEST:PASS",
        /// There was no test gate to run.
        TestSkip = "TEST:SKIP",
        TestReject = "TEST:REJECT",
        IntegrateStarted = "INTEGRATE:STARTED",
        IntegratePass = "INTEGRATE:PASS",
        IntegrateFail = "INTEGRATE:FAIL",
        /// A pull request is open. The card waits with no slot for a later pass or fail, of this run or of none.
        IntegrateWaiting = "INTEGRATE:WAITING",
        IntegrateRevertFailed = "INTEGRATE:REVERT_FAILED",
        ContextOverflow = "CONTEXT:OVERFLOW",
        /// The worker gives the run back through no fault of the card: same stage, no retry, no reassignment.
        Released = "RELEASED",
        NeedsClarification = "NEEDS:CLARIFICATION",
        /// Nothing verified the work, so a person must let it land.
        NeedsApproval = "NEEDS:APPROVAL",
        SecurityWarning = "SECURITY:WARNING",
        SecurityCritical = "SECURITY:CRITICAL",
        ScopeWarning = "SCOPE:WARNING",
        ScopeCritical = "SCOPE:CRITICAL",
        /// May carry a time, so that editing the comment shows life.
        Heartbeat = "HEARTBEAT",
        /// Beside a heartbeat: the agent has shown no output or change for a while.
        Stalled = "STALLED",
        Progress = "PROGRESS",
        Delegating = "DELEGATING",

        Run = "RUN",
        /// Which process claims the run.
        Worker = "WORKER",
        /// On the Status card, beside a heartbeat: an idle worker's slots.
        Slot = "SLOT",
        Cost = "COST",
        Commit = "COMMIT",
        /// How long the run took, in seconds, as `[TOOK:95s]`.
        Took = "TOOK",
        Text = "TEXT",
        SpecHash = "SPEC_HASH",
        /// Beside `[RETROSPECTIVE]`: the cards completed so far, in this project and in all, as `[COUNTED:10/25]`.
        Counted = "COUNTED",

        Hold = "HOLD",
        Resume = "RESUME",
        Rework = "REWORK",
        Cancel = "CANCEL",
        Priority = "PRIORITY",
        Steer = "STEER",
        SystemPausing = "SYSTEM:PAUSING",
        SystemStop = "SYSTEM:STOP",
        SystemResume = "SYSTEM:RESUME",
        SpecContinue = "SPEC:CONTINUE",
        SpecRedecompose = "SPEC:REDECOMPOSE",
        /// `[SLOTS:3]`, `[SLOTS:3 reserve]` to keep one for review and test, or `[SLOTS:all]`.
        Slots = "SLOTS",

        MergeLock = "MERGE_LOCK",
        MergeUnlock = "MERGE_UNLOCK",
        /// On the Status card, `[AGENT_WAIT:name time]`: that agent gets no run until then.
        AgentWait = "AGENT_WAIT",
        /// On the Status card, beside `[SPEC_HASH]`: a plan was applied from that version of the spec.
        SpecPlanned = "SPEC:PLANNED",

        Retry = "RETRY",
        Reassigned = "REASSIGNED",
        Parked = "PARKED",
        Unlanded = "UNLANDED",
        Hint = "HINT",
        /// A mention of the people in `notify.people`.
        Alert = "ALERT",
        CostWarning = "COST:WARNING",
        CostCritical = "COST:CRITICAL",
        SystemPaused = "SYSTEM:PAUSED",
        SpecChanged = "SPEC:CHANGED",
        SpecRestored = "SPEC:RESTORED",
        Retrospective = "RETROSPECTIVE",
        SweepRunning = "SWEEP:RUNNING",
        SweepComplete = "SWEEP:COMPLETE",
    }
}

impl TagKind {
    /// Posted by a worker in a run, and so a sign of life.
    pub fn is_workers(self) -> bool {
        self <= Self::Delegating
    }

    pub fn is_command(self) -> bool {
        (Self::Hold..=Self::Slots).contains(&self)
    }

    /// A command that means something only on the Status card.
    pub fn is_system_command(self) -> bool {
        (Self::SystemPausing..=Self::Slots).contains(&self)
    }

    /// Posted by the sweep.
    pub fn is_notice(self) -> bool {
        self >= Self::Retry
    }

    /// `REVIEW` for `REVIEW:PASS`.
    pub fn family(self) -> &'static str {
        self.word().split(':').next().unwrap_or_default()
    }

    pub fn started(stage: Stage) -> Option<Self> {
        Self::from_word(&format!("{stage}:STARTED"))
    }

    pub fn is_started(self) -> bool {
        self.word().ends_with(":STARTED")
    }

    /// The command that `/word` stands for.
    pub fn from_slash(word: &str) -> Option<Self> {
        match word.to_ascii_lowercase().as_str() {
            "pause" => Some(Self::SystemPausing),
            "stop" => Some(Self::SystemStop),
            "continue" => Some(Self::SpecContinue),
            "redecompose" => Some(Self::SpecRedecompose),
            word => Self::from_word(word).filter(|kind| kind.is_command()),
        }
    }

    pub fn tag(self) -> Tag {
        Tag { kind: self, text: String::new() }
    }

    /// The tag with text of our own. Pass anyone else's through [`text::inert`] first.
    pub fn with(self, text: impl Display) -> Tag {
        Tag { kind: self, text: text.to_string().replace(['[', ']', '\n', '\r'], " ") }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tag {
    pub kind: TagKind,
    /// What follows the name inside the brackets.
    pub text: String,
}

impl Tag {
    /// The text, without a `reason="..."` wrapper.
    pub fn reason(&self) -> &str {
        let keyed = self.text.split_once('=').filter(|(key, _)| key.trim().bytes().all(|b| b.is_ascii_alphabetic()));
        keyed.map_or(self.text.as_str(), |(_, value)| value).trim_matches(['"', '“', '”', '\'', ' '])
    }
}

impl Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.text.as_str() {
            "" => write!(f, "[{}]", self.kind),
            text if self.kind.word().contains(':') || self.kind == TagKind::Heartbeat => {
                write!(f, "[{} {text}]", self.kind)
            }
            text => write!(f, "[{}:{text}]", self.kind),
        }
    }
}

/// A comment of ours: tags on the first line, then `prose`, in which all copied text must be [`text::quote`]d.
pub fn comment(tags: impl IntoIterator<Item = Tag>, prose: &str) -> String {
    let line = tags.into_iter().map(|tag| tag.to_string()).collect::<Vec<_>>().join(" ");
    // Cutting the end can only leave a fence open, which keeps the rest quoted.
    text::shorten(format!("{line}\n{prose}").trim_end(), text::MAX_COMMENT).into_owned()
}
