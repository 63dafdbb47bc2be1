//! Settles every version before anything is installed.
//!
//! Pins rot. The one package that fails is repacked from its source, or gives way to the nearest release, or is left
//! out, and the report says so.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Say;
use super::complaint::Complaint;
use super::error::{SetupError, unwritable};
use super::installer::{Installer, Offer, failure};
use super::interpreter::Interpreter;
use super::plan::InstallPlan;
use super::requirement::Requirement;
use crate::process::Finished;

/// Both are in the resolution's folder.
const WHEELS: &str = "wheels";
const PINS: &str = "pins.txt";
/// As a line of a list, since the same option on the command line would replace the user's own links.
const OWN_LINKS: &str = "--find-links ./wheels\n";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Resolution {
    pub pins: Vec<Requirement>,
    pub departures: Vec<String>,
    pub left_out: Vec<String>,
    /// For each package that departs, the versions of Python 3 on which it would not have to.
    pub misfits: Vec<Vec<u8>>,
    pub is_as_of_day: bool,
    /// Those whose build failed.
    unbuilt: BTreeSet<String>,
}

/// What is done about one package, from the mildest on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Remedy {
    AskIndex,
    IgnoreDay,
    /// The project's own choice overrules what other packages ask for.
    Overrule,
    AnyVersion,
    LeaveOut,
}

struct Resolver<'a> {
    installer: &'a Installer,
    interpreter: &'a Interpreter,
    folder: &'a Path,
    say: Say<'a>,
    /// As repaired so far.
    plan: InstallPlan,
    remedies: BTreeMap<String, Remedy>,
    offers: BTreeMap<String, Offer>,
    unbuilt: BTreeSet<String>,
}

pub async fn resolve(
    installer: &Installer,
    interpreter: &Interpreter,
    plan: &InstallPlan,
    folder: &Path,
    say: Say<'_>,
) -> Result<Resolution, SetupError> {
    fs::create_dir(folder.join(WHEELS)).map_err(unwritable(folder))?;
    let (remedies, offers, unbuilt) = Default::default();
    let mut resolver = Resolver { installer, interpreter, folder, say, plan: plan.clone(), remedies, offers, unbuilt };
    let pins = if plan.wanted.is_empty() { Vec::new() } else { resolver.settle().await? };
    let lines: String = pins.iter().map(|pin| format!("{pin}\n")).collect();
    fs::write(folder.join(PINS), format!("{OWN_LINKS}{lines}")).map_err(unwritable(folder))?;
    Ok(resolver.conclude(plan, pins))
}

impl Resolution {
    pub async fn install(
        &self,
        installer: &Installer,
        interpreter: &Interpreter,
        allows_builds: bool,
        folder: &Path,
        into: &Path,
    ) -> Result<(), SetupError> {
        let mut arguments: Vec<OsString> =
            ["install", "--quiet", "--no-deps", "--compile-bytecode"].map(Into::into).into();
        arguments.extend(["--target".into(), into.into(), "--requirements".into(), folder.join(PINS).into()]);
        arguments.extend(wheel_options(allows_builds, &self.unbuilt));
        let done = installer.uv(interpreter, arguments).await?;
        if done.succeeded { Ok(()) } else { Err(failure(&done)) }
    }
}

fn wheel_options(allows_builds: bool, unbuilt: &BTreeSet<String>) -> Vec<OsString> {
    let names = unbuilt.iter().map(String::as_str).chain((!allows_builds).then_some(":all:"));
    names.map(|name| format!("--only-binary={name}").into()).collect()
}

impl Resolver<'_> {
    async fn settle(&mut self) -> Result<Vec<Requirement>, SetupError> {
        let mut compared: BTreeSet<String> = BTreeSet::new();
        loop {
            let done = self.compile().await?;
            if !done.succeeded {
                match Complaint::of(&done.errors) {
                    Complaint::Lacks(lacking) if self.repair_lack(&lacking).await? => {}
                    Complaint::Conflict(names) if self.repair_conflict(&names) => {}
                    Complaint::Undated if self.plan.day.take().is_some() => {}
                    _ => return Err(failure(&done)),
                }
                continue;
            }
            let pins: Vec<_> = done.output.lines().filter_map(Requirement::parse).collect();
            // uv passes over a release that has no wheel, or needs one that has none, and takes an older one unsaid.
            let is_free = |pin: &&Requirement| self.plan.exact_pin(&pin.name).is_none() && !self.plan.allows_builds;
            let free = pins.iter().filter(is_free).filter(|pin| compared.insert(pin.name.clone()));
            let offers = self.ask(&free.map(|pin| self.plan.newer_than(pin)).collect::<Vec<_>>(), false).await?;
            let is_direct = |name: &String| self.plan.wanted.iter().any(|one| one.name == *name);
            let passed_over = offers.iter().filter(|(name, _)| is_direct(name));
            let passed_over =
                passed_over.filter_map(|(name, offer)| Some(Requirement::exactly(name, offer.newest.as_ref()?)));
            let mut has_new_wheels = offers.values().any(|offer| offer.is_repacked);
            for newest in passed_over.collect::<Vec<_>>() {
                has_new_wheels |= self.repack_for(newest).await?;
            }
            if !has_new_wheels {
                return Ok(pins);
            }
        }
    }

    /// Makes the wheels for want of which this release does not install. Says whether there were any.
    async fn repack_for(&mut self, release: Requirement) -> Result<bool, SetupError> {
        let mut asked = BTreeSet::new();
        self.plan.constraints.push(release);
        let mut has_repacked = false;
        while let Complaint::Lacks(lacking) = Complaint::of(&self.compile().await?.errors) {
            let fresh = lacking.iter().filter(|one| asked.insert(one.name.clone())).map(Requirement::without_marker);
            if !self.ask(&fresh.collect::<Vec<_>>(), false).await?.values().any(|offer| offer.is_repacked) {
                break;
            }
            has_repacked = true;
        }
        self.plan.constraints.pop();
        Ok(has_repacked)
    }

    async fn compile(&self) -> Result<Finished, SetupError> {
        let plan = &self.plan;
        // setuptools lets a project call itself anything.
        let can_be_a_package = |name: &str| name.chars().all(|one| one.is_ascii_alphanumeric() || "-_.".contains(one));
        let left_out: Vec<_> =
            plan.excluded.iter().filter(|name| can_be_a_package(name)).map(|name| Requirement::any(name)).collect();
        let mut lists: Vec<OsString> = Vec::new();
        for (option, list) in [
            ("", &plan.wanted),
            ("--constraints", &plan.constraints),
            ("--overrides", &plan.overrides),
            ("--excludes", &left_out),
        ] {
            let path = self.folder.join(format!("list{option}.txt"));
            let lines: String = list.iter().map(|one| format!("{one}\n")).collect();
            let links = if option.is_empty() { OWN_LINKS } else { "" };
            fs::write(&path, format!("{links}{lines}")).map_err(unwritable(&path))?;
            lists.extend([option.into(), path.into()].into_iter().filter(|word: &OsString| !word.is_empty()));
        }
        lists.extend(wheel_options(plan.allows_builds, &self.unbuilt));
        if let Some(day) = &plan.day {
            lists.push(format!("--exclude-newer={day}T23:59:59Z").into());
            let pinned = plan.all().filter(|one| one.exact_version().is_some()).map(|one| &one.name);
            let undated: BTreeSet<_> = pinned.chain(&plan.undated).collect();
            lists.extend(undated.iter().map(|name| format!("--exclude-newer-package={name}=false").into()));
        }
        let run = async |verb: &[&str]| {
            self.installer.uv(self.interpreter, verb.iter().map(Into::into).chain(lists.iter().cloned())).await
        };
        // Only building shows whether a build works. uv keeps what it has built.
        if plan.allows_builds {
            let trial = tempfile::tempdir_in(self.folder).map_err(unwritable(self.folder))?;
            let done = run(&["install", "--target", &trial.path().to_string_lossy(), "--requirements"]).await?;
            if !done.succeeded {
                return Ok(done);
            }
        }
        run(&["compile", "--no-header", "--no-annotate"]).await
    }

    async fn ask(&self, wanted: &[String], may_substitute: bool) -> Result<BTreeMap<String, Offer>, SetupError> {
        let (day, wheels) = (self.plan.day.as_deref(), self.folder.join(WHEELS));
        let offers = self.installer.ask_index(self.interpreter, wanted, day, may_substitute, &wheels).await?;
        for (name, _) in offers.iter().filter(|(_, offer)| offer.is_repacked) {
            (self.say)(format!("{name} has no wheel; its Python files are taken from its source"));
        }
        Ok(offers)
    }

    /// Whether there was anything left to try.
    async fn repair_lack(&mut self, all: &[Requirement]) -> Result<bool, SetupError> {
        // One whose wheel has been made may be named only for its older releases.
        let tried = |one: &&Requirement| {
            (self.remedies.get(&one.name).copied(), self.offers.get(&one.name).is_some_and(|offer| offer.is_repacked))
        };
        let Some(lacking) = all.iter().min_by_key(tried) else { return Ok(false) };
        let name = &lacking.name;
        if self.remedies.contains_key(name) {
            return Ok(self.escalate(name, &[Remedy::IgnoreDay, Remedy::AnyVersion, Remedy::LeaveOut]));
        }
        // Where one pin has rotted others have too, and asking about all at once is quicker.
        let mut wanted = vec![self.plan.exact_pin(name).unwrap_or(lacking).without_marker()];
        if self.offers.is_empty() && !self.plan.allows_builds {
            let others = self.plan.wanted.iter().filter(|one| one.name != *name && one.marker.is_empty());
            wanted.extend(others.filter(|one| one.exact_version().is_some()).map(Requirement::without_marker));
        }
        self.remedies.insert(name.clone(), Remedy::AskIndex);
        self.unbuilt.extend(self.plan.allows_builds.then(|| name.clone()));
        for (name, offer) in self.ask(&wanted, true).await? {
            if let Some(version) = &offer.substitute {
                (self.say)(format!("{name} does not install as it is asked for; taking {version}"));
                self.plan.overrule(Requirement::exactly(&name, version));
            } else if offer.is_unavailable {
                self.escalate(&name, &[Remedy::LeaveOut]);
            }
            self.offers.insert(name, offer);
        }
        Ok(true)
    }

    fn repair_conflict(&mut self, names: &[String]) -> bool {
        let (own, others): (Vec<_>, Vec<_>) = names.iter().partition(|name| self.plan.choice_of(name).is_some());
        own.iter().any(|name| self.escalate(name, &[Remedy::Overrule]))
            || [Remedy::AnyVersion, Remedy::LeaveOut]
                .into_iter()
                .any(|remedy| others.iter().chain(&own).any(|name| self.escalate(name, &[remedy])))
    }

    /// Applies the first of these that goes beyond what has been tried.
    fn escalate(&mut self, name: &str, remedies: &[Remedy]) -> bool {
        let Some(remedy) = remedies.iter().find(|one| Some(*one) > self.remedies.get(name)) else { return false };
        self.remedies.insert(name.to_owned(), *remedy);
        match remedy {
            Remedy::AskIndex => {}
            Remedy::IgnoreDay => drop(self.plan.undated.insert(name.to_owned())),
            Remedy::Overrule => self.plan.overrule(self.plan.choice_of(name).cloned().unwrap_or_default()),
            Remedy::AnyVersion => self.plan.overrule(Requirement::any(name)),
            Remedy::LeaveOut => {
                (self.say)(format!("{name} cannot be installed, and is left out"));
                self.plan.exclude(name);
            }
        }
        true
    }

    fn conclude(self, asked: &InstallPlan, pins: Vec<Requirement>) -> Resolution {
        let left_out: Vec<_> = self.plan.excluded.difference(&asked.excluded).cloned().collect();
        let minors_of = |name: &String| self.offers.get(name).map(|offer| offer.minors.clone()).unwrap_or_default();
        let mut misfits: Vec<_> = left_out.iter().map(minors_of).collect();
        let (mut replaced, mut moved, mut overruled) = (Vec::new(), Vec::new(), Vec::new());
        for pin in &pins {
            let (version, remedy) = (pin.exact_version().unwrap_or_default(), self.remedies.get(&pin.name));
            let choices: Vec<_> = asked.all().filter(|one| one.name == pin.name && !one.versions.is_empty()).collect();
            let is_substitute = self.offers.get(&pin.name).is_some_and(|offer| offer.substitute.is_some());
            if remedy == Some(&Remedy::Overrule) && !is_substitute {
                overruled.push(pin.to_string());
            } else if !is_substitute && remedy <= Some(&Remedy::AskIndex) {
                continue;
            } else if let Some(choice) = choices.first().filter(|_| choices.iter().any(|one| !one.allows(&version))) {
                replaced.push(format!("{} ({version})", choice.without_marker()));
            } else {
                moved.push(pin.to_string());
            }
            misfits.push(minors_of(&pin.name));
        }
        let lists = [
            ("other versions stand in for pins that do not install", &replaced),
            ("these are the nearest releases that install", &moved),
            ("these are as the project asks, although other packages ask otherwise", &overruled),
        ];
        let lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
        let mut departures: Vec<_> = lists.map(|(text, names)| format!("{text}: {}", names.join(", "))).collect();
        if asked.day.is_some() && self.plan.day.is_none() {
            departures.push("the index does not date its files, so what is not pinned is at its newest release".into());
        }
        Resolution { pins, departures, left_out, misfits, is_as_of_day: self.plan.day.is_some(), unbuilt: self.unbuilt }
    }
}
