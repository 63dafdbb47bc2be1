//! Runs libFuzzer or AFL++ for a while. What they find is only a nomination.

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use regex::Regex;

use super::Toolchain;
use super::builds::{Binary, Builds};
use super::news::{self, MAX_NEWS_BYTES, News};
use crate::domain::Engine;
use crate::domain::text::abridged;
use crate::lang::c::source::literals::bytes_of;
use crate::lang::c::synthesis::Variant;
use crate::lang::c::synthesis::script::MARK;
use crate::process::{Program, excess};

pub const MAX_INPUT_LENGTH: usize = 1 << 20;
const USUAL_MAX_INPUT_LENGTH: usize = 1 << 15;
const CUT_SHORT: f64 = 0.5;
const GRACE: Duration = Duration::from_secs(8);

/// As `mutator.c` reads it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Constructor = b'o' as isize,
    /// A step that the mutator adds to inputs.
    Offered = b's' as isize,
    /// A step that inputs may keep, and that the mutator does not add.
    Quiet = b'q' as isize,
    Muted = b'm' as isize,
}

/// What a round of libFuzzer goes on past, since no repair has taken it away. As `driver.c` reads it.
#[derive(Clone, Copy)]
pub(super) enum GoingOn {
    Never,
    PastCrashes,
    PastSlowInputsToo,
}

pub(super) struct RoundCase {
    pub standing: Standing,
    pub number: u8,
    /// How many it takes of each.
    pub numbers: usize,
    pub texts: usize,
    /// A bit for each number that is held at its greatest.
    pub pinned: u32,
}

/// All that a round of fuzzing needs, so that the campaign is free meanwhile.
pub struct Round {
    pub(super) builds: Arc<Builds>,
    pub(super) binary: Arc<Binary>,
    pub(super) corpus: Vec<Vec<u8>>,
    pub(super) cases: Vec<RoundCase>,
    pub(super) variants: Vec<Variant>,
    pub(super) known: Vec<u8>,
    /// Tokens that earlier rounds have learnt.
    pub(super) tokens: Vec<Vec<u8>>,
    /// The step that it is given to.
    pub(super) focus: Option<u8>,
    pub(super) going_on: GoingOn,
    /// Large allocations fail, since a size in the data can make each run a thousand times as slow.
    pub(super) is_frugal: bool,
    pub(super) seconds: f64,
    pub(super) seed: u32,
}

#[derive(Default)]
pub struct RoundOutput {
    /// Crashes, and all that AFL++ has kept.
    pub(super) inputs: Vec<Vec<u8>>,
    /// The shortest first.
    pub(super) news: Vec<News>,
    /// The cases as they were in the round.
    pub(super) variants: Vec<Variant>,
    pub(super) executions: u64,
    pub(super) seconds: f64,
    pub(super) focus: Option<u8>,
    /// From comparisons, each of which led to something new.
    pub(super) tokens: Vec<Vec<u8>>,
    /// The length of the last input of the corpus that ran, if it ended before the others.
    pub(super) last_length: Option<usize>,
    /// By a crash, in the first part of its time.
    pub(super) is_cut_short: bool,
    pub(super) is_frugal: bool,
    /// Those that the mutator was free to add.
    pub(super) steps: Vec<u8>,
}

/// The entries of libFuzzer's dictionaries that one of its lines credits. Most that are not text are mere lengths.
fn tokens_in(line: &str) -> Vec<Vec<u8>> {
    static ENTRY: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*""#).ok());
    let entries = line.split_once(" DE: ").map_or("", |(_, entries)| entries);
    let tokens = ENTRY.iter().flat_map(|entry| entry.find_iter(entries)).map(|found| bytes_of(found.as_str()));
    tokens.filter(|token| token.iter().filter(|byte| byte.is_ascii_graphic()).count() >= 3).collect()
}

impl Round {
    fn dictionary(&self) -> String {
        let words = self.builds.library.words.iter().map(|word| bytes_of(word)).filter(|word| word.len() > 1);
        // AFL++ has no mutator of ours, so these tokens are how it reaches the steps.
        let steps = self
            .cases
            .iter()
            .filter(|case| case.standing == Standing::Offered && self.builds.engine == Engine::Afl)
            .map(|case| [MARK, &[case.number]].concat());
        let line =
            |word: Vec<u8>| format!("\"{}\"\n", word.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>());
        steps
            .chain(words)
            .chain(self.tokens.clone())
            .chain([[MARK, &[1]].concat()])
            .filter(|word| !word.is_empty())
            .map(line)
            .collect()
    }

    fn libfuzzer(&self, folder: &Path) -> Program {
        let longest = self
            .corpus
            .iter()
            .map(|input| input.len() + 1024)
            .fold(USUAL_MAX_INPUT_LENGTH, usize::max)
            .min(MAX_INPUT_LENGTH);
        let fixed = "-timeout=2 -rss_limit_mb=2048 -malloc_limit_mb=1000000 -detect_leaks=0 -close_fd_mask=3 -print_final_stats=1 \
            -print_funcs=0 -reload=0 -entropic_scale_per_exec_time=1 -dict=dictionary -artifact_prefix=crashes/ \
            -entropic_feature_frequency_threshold=32 -seed_inputs=@seeds";
        // Changes pile up to this depth, and a strict parser refuses all that follow a bad one.
        let depth = if self.seed & 8 == 0 { 2 } else { 5 };
        let own = format!(
            "-seed={} -max_len={longest} -use_value_profile={} -mutate_depth={depth}",
            self.seed | 1,
            u8::from(self.seed % 8 == 5)
        );
        let own = if self.cases.is_empty() { format!("-len_control=50 {own}") } else { own };
        let arguments = fixed.split_ascii_whitespace().chain(own.split(' '));
        self.builds
            .build_dir
            .program(&self.binary.path, arguments, folder)
            .variable("ORACULUM_SECONDS", self.seconds.to_string())
            .variable("ORACULUM_GOES_ON", (self.going_on as u8).to_string())
            .variable("ORACULUM_IS_FRUGAL", u8::from(self.is_frugal).to_string())
            // A crash is run again alone, and only there does it matter where memory came from.
            .variable("ASAN_OPTIONS", "malloc_context_size=0")
    }

    fn afl(&self, folder: &Path, corpus: &Path) -> Result<Program, String> {
        let own = format!("-V {} -s {} -t 1000+ -m none -x dictionary -o found -i", self.seconds.ceil(), self.seed);
        let arguments = own.split(' ').map(Path::new).chain([corpus, Path::new("--"), &self.binary.path]);
        let program = self.builds.build_dir.program(&Toolchain::afl("afl-fuzz")?, arguments, folder);
        let switches = [
            "NO_UI",
            "SKIP_CPUFREQ",
            "I_DONT_CARE_ABOUT_MISSING_CRASHES",
            "NO_AFFINITY",
            "FAST_CAL",
            "DISABLE_TRIM",
            "IGNORE_PROBLEMS",
        ];
        let program = switches.iter().fold(program, |program, name| program.variable(&format!("AFL_{name}"), "1"));
        Ok(program.variable("LD_PRELOAD", self.builds.support("shared_memory.so")))
    }

    /// Under libFuzzer it may end early at a crash. `hear` is told how many inputs have run so far.
    pub async fn run(mut self, hear: &(dyn Fn(u64) + Sync)) -> Result<RoundOutput, String> {
        self.corpus.retain(|input| !input.is_empty());
        self.corpus.extend(self.corpus.is_empty().then(|| b"a".to_vec()));
        let (build_dir, started, is_afl) = (&self.builds.build_dir, Instant::now(), self.builds.engine == Engine::Afl);
        let corpus = build_dir.folder_of(&self.corpus)?;
        // Given a list and no folder, libFuzzer writes no corpus of its own.
        let beside = Path::new("..").join(corpus.path().file_name().unwrap_or_default());
        let seeds =
            Vec::from_iter((0..self.corpus.len()).map(|index| format!("{}/{index}", beside.display()))).join(",");
        let dictionary = self.dictionary();
        let folder = build_dir.folder([
            ("dictionary", dictionary.as_bytes()),
            ("known", &self.known),
            ("seeds", seeds.as_bytes()),
        ])?;
        let failed = |cause: std::io::Error| format!("cannot start {}: {cause}", self.builds.engine);
        ["found", "crashes", "news"]
            .iter()
            .try_for_each(|name| std::fs::create_dir(folder.path().join(name)))
            .map_err(failed)?;
        let program = if is_afl { self.afl(folder.path(), corpus.path())? } else { self.libfuzzer(folder.path()) };
        let cases: String = self
            .cases
            .iter()
            .map(|RoundCase { standing, number, numbers, texts, pinned }| {
                format!("{},{number},{numbers},{texts},{pinned} ", char::from(*standing as u8))
            })
            .collect();
        let program = program
            .variable("ORACULUM_CASES", cases)
            .variable("ORACULUM_WORDS", self.builds.support("words"))
            .variable("ORACULUM_KEYS", self.builds.support("keys"));
        let mut group = program.start().await.map_err(failed)?;
        let (mut executions, mut last_lines, id) = (0, std::collections::VecDeque::new(), group.id());
        let mut tokens = Vec::new();
        let listen = async {
            let mut told = Instant::now();
            while let Some(line) = group.read_line().await {
                let line = String::from_utf8_lossy(&line).into_owned();
                let count = line.strip_prefix('#').or(line.strip_prefix("stat::number_of_executed_units:"));
                executions =
                    count.and_then(|count| count.split_whitespace().next()?.parse().ok()).unwrap_or(0).max(executions);
                if told.elapsed() > Duration::from_millis(250) {
                    told = Instant::now();
                    hear(executions);
                }
                tokens.extend(tokens_in(&line));
                last_lines.push_back(line);
                last_lines.drain(..last_lines.len().saturating_sub(6));
            }
        };
        tokio::select! {
            () = listen => {}
            _ = excess(id, folder.path().to_owned(), 0) => {}
            () = tokio::time::sleep(Duration::from_secs_f64(self.seconds) + GRACE) => {}
        }
        let errors = group.take_errors();
        group.end().await;
        let collect = |part: &str| build_dir.collect(folder.path(), part, MAX_INPUT_LENGTH as u64);
        let parts: &[&str] = if is_afl {
            &["found/default/crashes", "found/default/hangs", "found/default/queue"]
        } else {
            &["crashes"]
        };
        let is_new = |name: &str| !["README", "slow-unit", ",orig:"].iter().any(|sign| name.contains(sign));
        let mut inputs: Vec<_> = parts
            .iter()
            .flat_map(|part| collect(part))
            .filter(|(name, _)| is_new(name))
            .map(|(_, input)| input)
            .collect();
        inputs.sort_by_key(Vec::len);
        let written = build_dir.collect(folder.path(), "news", MAX_NEWS_BYTES);
        let mut news: Vec<_> = written.iter().flat_map(|(_, file)| news::read(file)).collect();
        news.sort_by_key(|one| one.input.len());
        for (_, figures) in collect("found/default").into_iter().filter(|(name, _)| name == "fuzzer_stats") {
            let figures = String::from_utf8_lossy(&figures);
            let done =
                figures.lines().find_map(|line| line.strip_prefix("execs_done")?.rsplit(' ').next()?.parse().ok());
            executions = done.unwrap_or(0);
        }
        if executions == 0 && inputs.is_empty() && news.is_empty() && started.elapsed().as_secs_f64() < self.seconds {
            return Err(format!(
                "{} ran no input: {}",
                self.builds.engine,
                abridged(&(String::from_iter(last_lines) + &errors), 500)
            ));
        }
        let mut lengths: Vec<_> = self.corpus.iter().map(Vec::len).collect();
        lengths.sort_unstable();
        let seconds = started.elapsed().as_secs_f64();
        Ok(RoundOutput {
            inputs,
            news,
            variants: self.variants,
            executions,
            seconds,
            focus: self.focus,
            tokens,
            // libFuzzer begins with an empty input.
            last_length: lengths.get(executions.saturating_sub(2) as usize).copied(),
            is_frugal: self.is_frugal,
            is_cut_short: is_afl || seconds < CUT_SHORT * self.seconds,
            steps: self
                .cases
                .iter()
                .filter(|case| case.standing == Standing::Offered)
                .map(|case| case.number)
                .collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn learns_the_tokens_that_libfuzzer_credits() {
        let line = r#"#9 NEW cov: 5 L: 4/4 MS: 2 CMP-PersAutoDict- DE: "IH\"R"-"\x01\x00"-"\211PNG"-"#;
        assert_eq!(super::tokens_in(line), [&b"IH\"R"[..], b"\x89PNG"]);
    }
}
