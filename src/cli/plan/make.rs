//! `plan`

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{AUTHOR, Context, Exit, exit, words};
use crate::config::Team;
use crate::error::{Error, Result};
use crate::intake::{self, Drafted, Findings, Outline, Plan, Progress, Request, Review, Site, Spec, Step, modes};
use crate::protocol::{Money, text};
use crate::steer;

/// Turn a spec or a question into a checked plan, or apply one
///
/// `plan SPEC.md` has an agent break the spec into cards, and writes a plan file for you to read. `plan --apply FILE`
/// makes its cards, and is safe to run again. After [SPEC:REDECOMPOSE], the plan also updates or cancels the marked cards.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A spec, or what you want in quotes; with --apply, a plan file or handoff [default: the project's spec]
    #[arg(value_name = "FILE|TEXT")]
    input: Option<String>,
    /// Make the cards of the plan file, or with --mode those of the template
    #[arg(long, requires = "input")]
    apply: bool,
    /// Only show the plan. A spec still goes to the agent
    #[arg(long)]
    dry_run: bool,
    /// brainstorm, research, review, design, test or a template of your own [default: implement]
    #[arg(long, value_name = "MODE", requires = "input")]
    mode: Option<String>,
    /// Put a checkpoint after every N cards
    #[arg(long, value_name = "N")]
    wave_size: Option<NonZeroUsize>,
    /// Plan for a usual set of domains
    #[arg(long, value_name = "NAME", conflicts_with = "apply")]
    preset: Option<Team>,
    /// Plan for these domains, such as backend,frontend [default: those in the config]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', conflicts_with = "apply")]
    domains: Vec<String>,
    /// Where to write the plan [default: plan.json, or the next free name]
    #[arg(short, long, value_name = "FILE", conflicts_with = "apply")]
    out: Option<PathBuf>,
    /// The agent that plans [default: the one called plan, or else default]
    #[arg(long, value_name = "NAME", conflicts_with = "apply")]
    agent: Option<String>,
    /// The most that planning may spend [default: what one card may]
    ///
    /// A try that reports no cost counts as one build.
    #[arg(long, value_name = "DOLLARS", conflicts_with = "apply")]
    max_cost: Option<Money>,
}

/// A plan and where it came from.
#[derive(Default)]
struct Made {
    plan: Plan,
    review: Review,
    file: Option<PathBuf>,
    cost: Option<Money>,
}

#[derive(Serialize)]
struct Shown<'a> {
    ok: bool,
    applied: bool,
    file: Option<&'a Path>,
    planning_cost: Option<Money>,
    #[serde(flatten)]
    findings: &'a Findings,
    #[serde(flatten)]
    outline: Option<Outline<'a>>,
    changes: &'a [Step],
    plan: &'a Plan,
}

impl Args {
    pub async fn run(self, context: &Context) -> Exit {
        let (config, board) = context.open(AUTHOR)?;
        let project = steer::project(&*board, context.project.as_deref()).await?;
        let site = Site::on(&config, &*board, &project, !self.dry_run).await?;
        let applies = self.apply && !self.dry_run;
        let Made { plan, review: Review { findings, steps }, file, cost } = if applies {
            self.apply(context, &site).await?
        } else {
            let made = self.make(context, &site.among(&site.list().await?)).await?;
            preview(context, &site, &made.plan, &made.review);
            made
        };
        let ok = findings.is_sound();
        let (applied, outline) =
            (ok && applies, (ok && context.json).then(|| Outline::of(&plan, site.settings.profile)));
        let file = file.as_deref();
        let shown = Shown {
            ok,
            applied,
            file,
            planning_cost: cost,
            findings: &findings,
            outline,
            changes: &steps,
            plan: &plan,
        };
        context.show(&shown, || text::printable(&self.ending(&shown)).into_owned());
        exit(&findings)
    }

    fn ending(&self, shown: &Shown) -> String {
        let spent = shown.planning_cost.map(|cost| format!("Planning cost {cost}. ")).unwrap_or_default();
        let (tally, faults) = (words::tally(shown.changes), text::count(shown.findings.faults.len(), "fault"));
        let file = shown.file.map(|file| file.display().to_string());
        let quoted = |file: &str| shlex::try_quote(file).map_or_else(|_| file.to_owned(), Into::into);
        spent
            + &match (shown.ok, file) {
                (false, Some(file)) => format!(
                    "{file} has {faults}, and no card was made. Mend it, then run `sweepboard plan --apply --dry-run {}`.",
                    quoted(&file)
                ),
                (false, None) => format!("The plan has {faults}, and no card was made."),
                _ if shown.applied => format!("Cards: {tally}. `sweepboard run` works through them."),
                (true, Some(file)) if !self.dry_run => {
                    format!(
                        "The plan is in {file}. Read it, then make its cards with `sweepboard plan --apply {}`.",
                        quoted(&file)
                    )
                }
                _ => format!("Dry run: nothing was made. Cards that would be: {tally}."),
            }
    }

    /// The template that `--mode` names.
    fn template(&self) -> Option<&str> {
        self.mode.as_deref().filter(|mode| !mode.eq_ignore_ascii_case(modes::IMPLEMENT))
    }

    /// The plan in the file or the template, if it can be read, and what reading it found.
    fn given(&self, site: &Site) -> Result<(Option<Plan>, Made)> {
        let input = self.input.as_deref().unwrap_or_default();
        let ((mut plan, findings), file) = match self.template() {
            Some(mode) => (modes::lay_out(site.config, &site.settings, mode, input)?, None),
            None => (intake::read(site.config, input.as_ref())?, Some(input.into())),
        };
        if let Some((plan, size)) = plan.as_mut().zip(self.wave_size) {
            intake::add_checkpoints(plan, size);
        }
        Ok((plan, Made { review: Review { findings, steps: Vec::new() }, file, ..Made::default() }))
    }

    async fn reviewed(&self, site: &Site<'_>) -> Result<Made> {
        Ok(match self.given(site)? {
            (Some(plan), made) => Made { review: site.review(&plan, made.review.findings).await, plan, ..made },
            (None, made) => made,
        })
    }

    async fn apply(&self, context: &Context, site: &Site<'_>) -> Result<Made> {
        let (plan, made) = self.given(site)?;
        let Some(plan) = plan else {
            preview(context, site, &made.plan, &made.review);
            return Ok(made);
        };
        let tell = |progress: Progress| match progress {
            Progress::Reviewed(review) => preview(context, site, &plan, review),
            Progress::Made(step) => {
                words::added(step).filter(|_| !context.json).into_iter().for_each(|line| context.say(line))
            }
        };
        Ok(Made { review: intake::apply(site, &plan, made.review.findings, tell).await?, plan, ..made })
    }

    async fn make(&self, context: &Context, site: &Site<'_>) -> Result<Made> {
        if self.template().is_some() {
            let made = self.reviewed(site).await?;
            let out = if made.review.findings.is_sound() { self.output(site)? } else { None };
            return Ok(Made { file: out.map(|out| out.save(&made.plan)).transpose()?, ..made });
        } else if self.apply {
            return self.reviewed(site).await;
        }
        let spec = self.spec(site).await?;
        if self.input.is_some() && !spec.path.is_empty() && intake::holds_plan(&spec.text) {
            return self.reviewed(site).await;
        }
        if let Some(mode) = modes::suggest(&spec.text).filter(|_| self.mode.is_none()) {
            context
                .warn(&format!("this reads like a job for `--mode {mode}`, and is being planned as work to implement"));
        }
        let (domains, out) = (intake::choose_domains(site.config, self.preset, &self.domains)?, self.output(site)?);
        let budget = self.max_cost.unwrap_or(site.settings.max_cost);
        let request = Request {
            site,
            spec: &spec,
            agent: self.agent.as_deref(),
            domains: &domains,
            wave_size: self.wave_size,
            budget,
        };
        let progress = |words: &str| _ = writeln!(std::io::stderr(), "{words}");
        let Drafted { plan, review, cost } = request.draft(progress).await?;
        // Even a plan with faults is paid for, and may be quicker to mend than to make again.
        Ok(Made { file: out.map(|out| out.save(&plan)).transpose()?, plan, review, cost: Some(cost) })
    }

    async fn spec(&self, site: &Site<'_>) -> Result<Spec> {
        let Some(input) = self.input.as_deref() else {
            let missing = Error::usage(format!("there is no {} to plan from", site.settings.spec.display()));
            return site.spec.clone().ok_or_else(|| missing.hint("Write it, or name another spec."));
        };
        // A mistyped file name must not be planned, and paid for, as if it were a request.
        let names_a_file =
            !input.trim().contains(char::is_whitespace) || (input.ends_with(".md") && input.split(' ').count() < 4);
        if names_a_file || Path::new(input).exists() {
            Spec::open(&site.settings, input.as_ref(), false).await
        } else {
            Ok(Spec::from_words(input))
        }
    }

    /// Tried before any money is spent.
    fn output(&self, site: &Site) -> Result<Option<Output<'_>>> {
        if self.dry_run || self.apply {
            return Ok(None);
        }
        let path = self.out.as_deref().unwrap_or(Path::new("plan.json"));
        let specs = [self.input.as_deref().unwrap_or_default().into(), site.settings.repo.join(&site.settings.spec)];
        let is_spec = |out: PathBuf| specs.iter().any(|spec| spec.canonicalize().is_ok_and(|spec| spec == out));
        if self.out.is_some() && (path.is_dir() || path.canonicalize().is_ok_and(is_spec)) {
            return Err(
                Error::usage(format!("--out: {} is a folder, or the spec", path.display())).hint("Name a new file.")
            );
        }
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let unwritable = |cause| Error::io("write", path, cause).hint("Name another file with --out.");
        tempfile::tempfile_in(folder).map_err(unwritable).map(|_| Some(Output(self.out.as_deref())))
    }
}

/// Prints the plan's outline, what is wrong with it, and what it would change.
fn preview(context: &Context, site: &Site, plan: &Plan, Review { findings, steps }: &Review) {
    if context.json {
        return;
    }
    let mut parts = vec![words::findings(findings)];
    if findings.is_sound() {
        parts.insert(0, words::outline(plan, &Outline::of(plan, site.settings.profile)));
        parts.push(words::difference(steps));
    }
    parts.retain(|part| !part.is_empty());
    context.say(parts.join("\n"));
    context.say("");
}

/// The file that the user named, if any.
struct Output<'a>(Option<&'a Path>);

impl Output<'_> {
    /// Unless a file was named, no other plan is overwritten: it may have been edited.
    fn save(self, plan: &Plan) -> Result<PathBuf> {
        let json = plan.to_json();
        let nth =
            |number| PathBuf::from(if number == 1 { "plan.json".to_owned() } else { format!("plan-{number}.json") });
        let is_free = |path: &PathBuf| !path.exists() || std::fs::read_to_string(path).is_ok_and(|old| old == json);
        let path = self.0.map(Path::to_owned).or_else(|| (1..).map(nth).find(is_free)).unwrap_or_default();
        std::fs::write(&path, json).map_err(|cause| Error::io("write", &path, cause))?;
        Ok(path)
    }
}
