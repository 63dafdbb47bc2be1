//! Streams one findings file, and tells its format from its content.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::error::Category;

use super::{IngestError, bandit, lenient, sarif, vhx};

const MAX_FILE_BYTES: u64 = 8 << 30;

pub enum Document {
    Sarif(Vec<sarif::Run>),
    Verdicts(Vec<vhx::Verdict>),
    Bandit(bandit::Report),
    /// An earlier ingest's summary, which lists its enriched findings by path.
    Index(Vec<String>),
}

/// The members of every format that can be large, so that one pass reads whichever it is.
#[derive(Deserialize)]
struct Members {
    #[serde(default, deserialize_with = "lenient::text")]
    version: Option<String>,
    #[serde(default, deserialize_with = "present")]
    runs: Option<Option<Vec<sarif::Run>>>,
    verdicts: Option<Vec<vhx::Verdict>>,
    findings: Option<Vec<Listed>>,
    finding: Option<serde::de::IgnoredAny>,
    rule_id: Option<serde::de::IgnoredAny>,
    start_line: Option<serde::de::IgnoredAny>,
    verdict: Option<serde::de::IgnoredAny>,
    stage: Option<serde::de::IgnoredAny>,
    results: Option<serde::de::IgnoredAny>,
    generated_at: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Listed {
    artifact: Option<String>,
}

fn present<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

pub fn read(path: &Path) -> Result<Document, IngestError> {
    let malformed = |problem: String| IngestError::Malformed { path: path.to_owned(), problem };
    let mut source = Source::open(path)?;
    match source.first_byte()? {
        None => return Err(malformed("is empty; run the scanner again".into())),
        Some(b'[') => {
            let verdicts: Vec<vhx::Verdict> = source.parse().map_err(|failure| match failure {
                IngestError::Malformed { problem, .. } if problem.starts_with("has") => {
                    IngestError::UnknownFormat(path.to_owned())
                }
                other => other,
            })?;
            let is_vhx = verdicts.iter().all(vhx::Verdict::has_rule);
            return if is_vhx {
                Ok(Document::Verdicts(verdicts))
            } else {
                Err(IngestError::UnknownFormat(path.to_owned()))
            };
        }
        Some(_) => {}
    }
    let members: Members = source.parse()?;
    if let Some(runs) = members.runs {
        if let Some(version) = members.version.filter(|version| !version.starts_with("2.1")) {
            return Err(malformed(format!("is SARIF {version}; have the scanner write 2.1.0")));
        }
        let no_runs = || IngestError::FailedScan { path: path.to_owned(), message: "its `runs` is null".into() };
        return runs.map(Document::Sarif).ok_or_else(no_runs);
    }
    if let Some(verdicts) = members.verdicts {
        return Ok(Document::Verdicts(verdicts));
    }
    if members.results.is_some() && members.generated_at.is_some() {
        return Ok(Document::Bandit(source.parse()?));
    }
    if let Some(listed) = members.findings.filter(|_| members.stage.is_some()) {
        return Ok(Document::Index(listed.into_iter().filter_map(|one| one.artifact).collect()));
    }
    if members.finding.is_some()
        || (members.rule_id.is_some() && (members.start_line.is_some() || members.verdict.is_some()))
    {
        return Ok(Document::Verdicts(vec![source.parse()?]));
    }
    Err(IngestError::UnknownFormat(path.to_owned()))
}

struct Source<'a> {
    path: &'a Path,
    file: File,
}

impl<'a> Source<'a> {
    fn open(path: &'a Path) -> Result<Self, IngestError> {
        let opened = || -> std::io::Result<File> {
            let mut file = File::open(path)?;
            if !file.metadata()?.is_file() {
                // A pipe can be read only once.
                let mut copy = tempfile::tempfile()?;
                std::io::copy(&mut (&mut file).take(MAX_FILE_BYTES + 1), &mut copy)?;
                file = copy;
            }
            if file.metadata()?.len() > MAX_FILE_BYTES {
                return Err(std::io::Error::other(format!("it is larger than {} GB", MAX_FILE_BYTES >> 30)));
            }
            Ok(file)
        };
        opened()
            .map(|file| Self { path, file })
            .map_err(|cause| IngestError::Unreadable { path: path.to_owned(), cause })
    }

    /// As UTF-8, from the start.
    fn text(&mut self) -> Result<impl BufRead, IngestError> {
        let mut start = [0xff; 2];
        let rewound = self.file.rewind().and_then(|()| self.file.read(&mut start)).and_then(|_| self.file.rewind());
        rewound.map_err(|cause| IngestError::Unreadable { path: self.path.to_owned(), cause })?;
        // JSON starts with ASCII, so a zero byte gives UTF-16 away even without a byte-order mark.
        let encoding = match start {
            [0, _] => encoding_rs::UTF_16BE,
            [_, 0] => encoding_rs::UTF_16LE,
            [0xff, 0xfe] | [0xfe, 0xff] => encoding_rs::UTF_8,
            _ if self.is_utf8()? => encoding_rs::UTF_8,
            _ => encoding_rs::WINDOWS_1252,
        };
        let decoder = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding))
            .bom_override(true)
            .strip_bom(true)
            .build(&self.file);
        Ok(BufReader::with_capacity(1 << 16, decoder))
    }

    /// A file that is cut short inside a character still counts.
    fn is_utf8(&mut self) -> Result<bool, IngestError> {
        let mut check = || -> std::io::Result<bool> {
            let mut start = Vec::new();
            (&self.file).take(16 << 20).read_to_end(&mut start)?;
            self.file.rewind()?;
            Ok(str::from_utf8(&start).err().is_none_or(|error| error.error_len().is_none()))
        };
        check().map_err(|cause| IngestError::Unreadable { path: self.path.to_owned(), cause })
    }

    fn first_byte(&mut self) -> Result<Option<u8>, IngestError> {
        Ok(self.text()?.bytes().map_while(Result::ok).find(|byte| !byte.is_ascii_whitespace()))
    }

    fn parse<T: DeserializeOwned>(&mut self) -> Result<T, IngestError> {
        let path = self.path.to_owned();
        serde_json::from_reader(self.text()?).map_err(|cause| {
            let problem = match cause.classify() {
                Category::Eof => {
                    format!("is cut short at line {}, column {}; run the scanner again", cause.line(), cause.column())
                }
                Category::Data => format!("has a wrong value: {cause}; correct it, or run the scanner again"),
                _ => format!("is not valid JSON: {cause}; correct it, or run the scanner again"),
            };
            IngestError::Malformed { path, problem }
        })
    }
}
