//! Runs single inputs, each in a fork of a process that has run none.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use super::build_dir::first_errors;
use super::builds::{Binary, Builds, Purpose};
use super::crash::{Crash, HARNESS};
use super::report::Report;
use crate::domain::Frame;
use crate::domain::text::abridged;
use crate::process::{Group, excess};

/// The driver ends a run long before this.
const ZEROED: &str = "malloc_fill_byte=0:max_malloc_fill_size=268435456";
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Run {
    /// Each is an edge times eight, plus a measure of how often it was taken.
    pub features: Vec<u32>,
    pub leaks: bool,
    /// What was written to the harness's file, or to a buffer for output.
    pub output: Vec<u8>,
    pub crash: Option<Crash>,
}

pub struct Server {
    builds: Arc<Builds>,
    binary: Arc<Binary>,
    folder: TempDir,
    driver: Option<Group>,
    symbolizer: Option<Group>,
    /// The first edge of each function, with its address; and last, the number of edges.
    starts: Vec<(u32, u64)>,
    /// By function, once it has been asked for.
    edges: HashMap<String, Vec<Range<u32>>>,
    frames: HashMap<u64, Vec<Frame>>,
    /// With new memory zeroed, a crash that needs uninitialised memory disappears. It mostly means a missed step.
    zeroes_memory: bool,
    pub runs: u64,
}

async fn reply(group: &mut Group) -> Option<String> {
    let line = tokio::time::timeout(PATIENCE, group.read_line()).await.ok()??;
    Some(String::from_utf8_lossy(&line).trim_end_matches('\n').to_owned())
}

fn to_hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)]))
        .collect()
}

fn from_hex(text: &str) -> Vec<u8> {
    text.as_bytes().chunks(2).filter_map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect()
}

impl Server {
    pub fn new(builds: &Arc<Builds>, binary: Arc<Binary>) -> Result<Self, String> {
        let (folder, (starts, edges, frames)) = (builds.build_dir.empty_folder()?, Default::default());
        Ok(Self {
            builds: Arc::clone(builds),
            binary,
            folder,
            driver: None,
            symbolizer: None,
            starts,
            edges,
            frames,
            zeroes_memory: false,
            runs: 0,
        })
    }

    pub async fn exact(builds: &Arc<Builds>, harness: &str) -> Result<Self, String> {
        let binary = builds.link(harness, Purpose::Exact).await.map_err(|why| first_errors(&why))?;
        Ok(Self { zeroes_memory: true, ..Self::new(builds, Arc::new(binary))? })
    }

    async fn start(&mut self) -> Result<Group, String> {
        let program = self.builds.build_dir.program(&self.binary.path, ["--serve"], self.folder.path());
        let program = if self.zeroes_memory { program.variable("ASAN_OPTIONS", ZEROED) } else { program };
        let mut driver = program.start().await.map_err(|cause| format!("cannot start the harness: {cause}"))?;
        let listed = reply(&mut driver)
            .await
            .ok_or_else(|| format!("the harness does not start: {}", abridged(&driver.take_errors(), 400)))?;
        let start = |pair: &str| {
            let (edge, address) = pair.split_once(':')?;
            u32::from_str_radix(edge, 16).ok().zip(u64::from_str_radix(address, 16).ok())
        };
        self.starts = listed.split(' ').filter_map(start).collect();
        Ok(driver)
    }

    pub async fn run(&mut self, input: &[u8]) -> Result<Run, String> {
        let mut driver = match self.driver.take() {
            Some(driver) => driver,
            None => self.start().await?,
        };
        self.runs += 1;
        let _ = driver.send_line(&to_hex(input)).await;
        let answer = tokio::select! {
            _ = excess(driver.id(), self.folder.path().to_owned(), 0) => None,
            answer = reply(&mut driver) => answer,
        };
        let Some([word, features, printed]) =
            answer.as_ref().and_then(|line| <[_; 3]>::try_from(line.split(' ').collect::<Vec<_>>()).ok())
        else {
            self.folder = self.builds.build_dir.empty_folder()?;
            return Ok(Run {
                features: Vec::new(),
                leaks: false,
                output: Vec::new(),
                crash: Some(Crash { kind: "out-of-memory".into(), ..Crash::default() }),
            });
        };
        self.driver = Some(driver);
        let features = features.split(',').filter_map(|feature| u32::from_str_radix(feature, 16).ok()).collect();
        let crash = if word == "crashed" {
            Some(self.crash(&String::from_utf8_lossy(&from_hex(printed))).await?)
        } else {
            None
        };
        Ok(Run {
            features,
            leaks: word == "leaks",
            output: if crash.is_none() { from_hex(printed) } else { Vec::new() },
            crash,
        })
    }

    async fn crash(&mut self, printed: &str) -> Result<Crash, String> {
        let Report { kind, fault, detail, stacks, is_in_harness_global } =
            Report::read(printed, &self.binary.path.to_string_lossy());
        let mut named: [Vec<Frame>; 3] = Default::default();
        for (addresses, frames) in stacks.into_iter().zip(&mut named) {
            for address in addresses {
                frames.extend(self.frames_at(address).await?);
            }
        }
        let [stack, freed, mut allocated] = named;
        allocated.extend(is_in_harness_global.then(|| Frame {
            file: HARNESS.into(),
            line: 0,
            function: String::new(),
        }));
        Ok(Crash { kind, fault, detail, stack, freed, allocated })
    }

    /// Several where functions are inlined. None for code that is neither the library's nor the harness's.
    async fn frames_at(&mut self, address: u64) -> Result<Vec<Frame>, String> {
        if let Some(known) = self.frames.get(&address) {
            return Ok(known.clone());
        }
        let (build_dir, silent) = (&self.builds.build_dir, || "llvm-symbolizer does not answer".to_owned());
        let mut symbolizer = match self.symbolizer.take() {
            Some(running) => running,
            None => {
                let arguments = [format!("--obj={}", self.binary.path.display())];
                let program = build_dir.program(
                    &build_dir.toolchain.tool("llvm-symbolizer")?,
                    arguments,
                    self.binary.folder.path(),
                );
                program.start().await.map_err(|cause| format!("cannot start llvm-symbolizer: {cause}"))?
            }
        };
        symbolizer.send_line(&format!("{address:#x}")).await.map_err(|_| silent())?;
        let (mut frames, own) = (Vec::new(), self.binary.folder.path().join("harness.c"));
        while let Some(function) =
            Some(reply(&mut symbolizer).await.ok_or_else(silent)?).filter(|name| !name.is_empty())
        {
            let place = reply(&mut symbolizer).await.ok_or_else(silent)?;
            let mut parts = place.rsplitn(3, ':').skip(1);
            let (line, path) =
                (parts.next().and_then(|line| line.parse().ok()).unwrap_or(0), parts.next().unwrap_or("?"));
            // The sanitizers' own frames have relative paths.
            let file = if own.as_os_str() == path {
                Some(HARNESS.to_owned())
            } else {
                build_dir.place(path).filter(|_| path.starts_with('/'))
            };
            frames.extend(file.map(|file| Frame { file, line, function }));
        }
        self.symbolizer = Some(symbolizer);
        self.frames.insert(address, frames.clone());
        Ok(frames)
    }

    pub async fn learn_functions(&mut self) -> Result<(), String> {
        if self.starts.is_empty() {
            self.driver = Some(self.start().await?);
        }
        for pair in self.starts.clone().windows(2).filter(|_| self.edges.is_empty()).collect::<Vec<_>>() {
            if let Some(outermost) = self.frames_at(pair[0].1).await?.pop() {
                self.edges.entry(outermost.function).or_default().push(pair[0].0..pair[1].0);
            }
        }
        Ok(())
    }

    /// Those of the library, once it has started.
    pub fn edge_count(&self) -> u32 {
        self.starts.last().map_or(0, |(count, _)| *count)
    }

    /// One range for each function of that name, once they have been learnt.
    pub fn edges_of(&self, function: &str) -> &[Range<u32>] {
        self.edges.get(function).map_or(&[], Vec::as_slice)
    }

    /// Whether a run with these features has called the function. One that is inlined in a header cannot be seen.
    pub async fn has_entered(&mut self, features: &[u32], function: &str) -> Result<bool, String> {
        self.learn_functions().await?;
        let ranges = self.edges_of(function);
        Ok(ranges.is_empty()
            || features.iter().any(|feature| ranges.iter().any(|range| range.contains(&(feature / 8)))))
    }
}
