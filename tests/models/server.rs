//! An HTTP server on loopback that answers as a test tells it to, and remembers what it was sent.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::Value;

/// Small and odd, so that events and characters are split between chunks.
const CHUNK_BYTES: usize = 37;

#[derive(Clone)]
pub struct Heard {
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
}

#[derive(Clone)]
pub struct Response {
    status: u16,
    headers: Vec<(&'static str, String)>,
    pub body: String,
    ending: Ending,
}

#[derive(Clone, Copy)]
pub enum Ending {
    Whole,
    /// The connection closes without the last chunk.
    Dropped,
    /// The connection stays open until the client leaves.
    Stalled,
}

pub struct Server {
    pub address: String,
    heard: Arc<Mutex<Vec<Heard>>>,
    left: Arc<AtomicUsize>,
}

impl Response {
    pub fn new(status: u16, kind: &str, body: impl ToString) -> Self {
        Self { status, headers: vec![("content-type", kind.into())], body: body.to_string(), ending: Ending::Whole }
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    /// Without its body from that text on.
    pub fn cut_at(mut self, text: &str, ending: Ending) -> Self {
        self.body.truncate(self.body.find(text).unwrap());
        Self { ending, ..self }
    }

    fn send(&self, mut stream: &TcpStream) -> io::Result<()> {
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let status = self.status;
        write!(stream, "HTTP/1.1 {status} \r\n{headers}connection: close\r\ntransfer-encoding: chunked\r\n\r\n")?;
        for chunk in self.body.as_bytes().chunks(CHUNK_BYTES) {
            stream.write_all(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat())?;
        }
        match self.ending {
            Ending::Whole => stream.write_all(b"0\r\n\r\n"),
            Ending::Dropped => Ok(()),
            Ending::Stalled => stream.read(&mut [0]).map(drop),
        }
    }
}

impl Heard {
    fn read(stream: &TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let path = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?.split(' ').nth(1).unwrap().to_owned();
        let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let headers: HashMap<_, _> = lines.filter_map(header).collect();
        let body = serde_json::from_reader(reader.take(headers["content-length"].parse().unwrap()))?;
        Ok(Self { path, headers, body })
    }

    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().unwrap()
    }

    pub fn system(&self) -> &str {
        self.body["system"].as_str().or(self.messages()[0]["content"].as_str()).unwrap()
    }

    /// The first message, which describes the finding.
    pub fn task(&self) -> &str {
        self.messages().iter().find(|message| message["role"] == "user").unwrap()["content"].as_str().unwrap()
    }

    /// The newest message: a correction, or a tool's result.
    pub fn last(&self) -> &str {
        let content = &self.messages().last().unwrap()["content"];
        content.as_str().or(content[0]["content"].as_str()).unwrap()
    }
}

impl Server {
    pub fn start(answer: impl Fn(&Heard) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { address, heard: Arc::default(), left: Arc::default() };
        let shared = Arc::new((answer, Arc::clone(&server.heard), Arc::clone(&server.left)));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = Arc::clone(&shared);
                std::thread::spawn(move || {
                    let (answer, heard, left) = &*shared;
                    let Ok(request) = Heard::read(&stream) else { return };
                    heard.lock().unwrap().push(request.clone());
                    // A client that leaves early is what some tests are about.
                    let _ = answer(&request).send(&stream);
                    left.fetch_add(1, Ordering::SeqCst);
                });
            }
        });
        server
    }

    /// Gives these in order, and the last from then on.
    pub fn playing(responses: impl Into<Vec<Response>>) -> Self {
        let (responses, next) = (responses.into(), AtomicUsize::new(0));
        Self::start(move |_| responses[next.fetch_add(1, Ordering::SeqCst).min(responses.len() - 1)].clone())
    }

    pub fn heard(&self) -> Vec<Heard> {
        self.heard.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.heard.lock().unwrap().len()
    }

    /// Requests whose connection is still open.
    pub fn open(&self) -> usize {
        let left = self.left.load(Ordering::SeqCst);
        self.count() - left
    }

    /// Every request's body, as one text.
    pub fn transcript(&self) -> String {
        self.heard().iter().map(|request| request.body.to_string()).collect()
    }
}
