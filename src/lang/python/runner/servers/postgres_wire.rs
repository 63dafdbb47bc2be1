//! The few messages of PostgreSQL's protocol that we read or write. See "Frontend/Backend Protocol" in its manual.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;

const VERSION: u32 = 3 << 16;
const CANCEL_REQUEST: u32 = 80877102;
const ENCRYPTION_REQUESTS: [u32; 2] = [80877103, 80877104];
/// The server's own limit.
const MAX_STARTUP_BYTES: u32 = 10_000;
const MAX_MESSAGE_BYTES: u32 = 1 << 20;

/// A client's first packet, with its length.
pub struct Startup(pub Vec<u8>);

impl Startup {
    /// Declines encryption, after which a client that only prefers it goes on.
    pub async fn read(client: &mut (impl AsyncRead + AsyncWriteExt + Unpin)) -> io::Result<Self> {
        loop {
            let length = client.read_u32().await?;
            if !(8..=MAX_STARTUP_BYTES).contains(&length) {
                return Err(io::ErrorKind::InvalidData.into());
            }
            let mut packet = [&length.to_be_bytes()[..], &vec![0; length as usize - 4]].concat();
            client.read_exact(&mut packet[4..]).await?;
            let startup = Self(packet);
            match startup.code() {
                code if ENCRYPTION_REQUESTS.contains(&code) => client.write_all(b"N").await?,
                code if code == CANCEL_REQUEST || code >> 16 == VERSION >> 16 => return Ok(startup),
                _ => return Err(io::ErrorKind::InvalidData.into()),
            }
        }
    }

    fn code(&self) -> u32 {
        self.0[4..].first_chunk().copied().map_or(0, u32::from_be_bytes)
    }

    pub fn is_cancellation(&self) -> bool {
        self.code() == CANCEL_REQUEST
    }

    /// Like the server, it takes the last that is given.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let words: Vec<_> = self.0[8..].split(|byte| *byte == 0).collect();
        let [_, value] = words.as_chunks().0.iter().rfind(|[key, _]| *key == name.as_bytes())?;
        (!value.is_empty()).then(|| String::from_utf8_lossy(value).into_owned())
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.0.pop();
        self.0.extend(format!("{name}\0{value}\0\0").bytes());
        let length = self.0.len() as u32;
        self.0[..4].copy_from_slice(&length.to_be_bytes());
        self
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.0.windows(word.len()).any(|part| part == word.as_bytes())
    }
}

pub struct Message {
    pub kind: u8,
    pub body: Vec<u8>,
}

impl Message {
    pub async fn read(stream: &mut UnixStream) -> io::Result<Self> {
        let (kind, length) = (stream.read_u8().await?, stream.read_u32().await?);
        if !(4..=MAX_MESSAGE_BYTES).contains(&length) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let mut body = vec![0; length as usize - 4];
        stream.read_exact(&mut body).await?;
        Ok(Self { kind, body })
    }

    /// The state is that of a connection which the server has rejected.
    pub fn refusal(reason: &str) -> Self {
        Self { kind: b'E', body: format!("SFATAL\0VFATAL\0C08004\0M{}\0\0", reason.replace('\0', "")).into_bytes() }
    }

    pub fn bytes(&self) -> Vec<u8> {
        [&[self.kind][..], &(self.body.len() as u32 + 4).to_be_bytes(), &self.body].concat()
    }
}

/// A connection of our own.
pub struct Session(UnixStream);

impl Session {
    pub async fn open(mut stream: UnixStream, user: &str, database: &str) -> io::Result<Self> {
        // Nothing that the target has made is found by a bare name.
        let parameters = format!("user\0{user}\0database\0{database}\0search_path\0pg_catalog\0\0");
        let length = parameters.len() as u32 + 8;
        stream.write_all(&[&length.to_be_bytes(), &VERSION.to_be_bytes(), parameters.as_bytes()].concat()).await?;
        let mut session = Self(stream);
        session.answer().await.map(|_| session)
    }

    /// The first column of each row.
    pub async fn run(&mut self, statement: &str) -> io::Result<Vec<String>> {
        self.0.write_all(&Message { kind: b'Q', body: format!("{statement}\0").into_bytes() }.bytes()).await?;
        self.answer().await
    }

    async fn answer(&mut self) -> io::Result<Vec<String>> {
        let (mut values, mut error) = (Vec::new(), None);
        loop {
            let Message { kind, body } = match Message::read(&mut self.0).await {
                Ok(message) => message,
                Err(cause) => return Err(error.unwrap_or(cause)),
            };
            match kind {
                b'Z' => return error.map_or(Ok(values), Err),
                // After the number of columns, and this one's length.
                b'D' => values.push(String::from_utf8_lossy(body.get(6..).unwrap_or_default()).into_owned()),
                b'E' => {
                    let text = body.split(|byte| *byte == 0).find_map(|field| field.strip_prefix(b"M"));
                    error = Some(io::Error::other(String::from_utf8_lossy(text.unwrap_or_default())));
                }
                _ => {}
            }
        }
    }
}

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}
