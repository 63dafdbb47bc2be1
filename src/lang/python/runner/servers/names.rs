//! Answers the C library's questions for a host's address, so that a driver goes on to connect. See RFC 1035.

use std::io;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;

pub const PORT: u16 = 53;
/// Makes the C library ask by a stream, since datagrams are refused.
pub const RESOLVER_OPTIONS: (&str, &str) = ("RES_OPTIONS", "use-vc");
const HEADER_BYTES: usize = 12;
/// The question's own name, type A, class IN, a minute to live, and an address on loopback, so that
/// no guard takes a probe's host for a public one.
const RECORD: [u8; 16] = [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 127, 77, 0, 254];

pub async fn answer(mut client: UnixStream) -> io::Result<()> {
    loop {
        let mut query = vec![0; client.read_u16().await?.into()];
        client.read_exact(&mut query).await?;
        let reply = reply_to(&query).ok_or(io::ErrorKind::InvalidData)?;
        client.write_all(&[&(reply.len() as u16).to_be_bytes()[..], &reply].concat()).await?;
    }
}

fn reply_to(query: &[u8]) -> Option<Vec<u8>> {
    let name_bytes = query.get(HEADER_BYTES..)?.iter().position(|byte| *byte == 0)? + 1;
    let question = query.get(HEADER_BYTES..HEADER_BYTES + name_bytes + 4)?;
    let is_for_address = question[name_bytes..] == RECORD[2..6];
    let header = [query[0], query[1], 0x81, 0x80, 0, 1, 0, is_for_address.into(), 0, 0, 0, 0];
    Some([&header[..], question, if is_for_address { &RECORD } else { &[] }].concat())
}
