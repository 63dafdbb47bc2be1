//! The job's Redis, which takes whatever user and password a client gives.

use std::io;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use super::installed::Server;
use super::running::{Folder, Running};

/// As with a hosted Redis, a client cannot reconfigure it, load a module or make it call another server.
const SETTINGS: &str = r#"port 0
unixsocket socket
save ""
databases 128
maxmemory 512mb
logfile ""
loglevel warning
user default on nopass ~* &* +@all -@admin -migrate +config|get +client|list +client|setname +client|getname +client|id +client|info
"#;
const MAX_GREETING_BYTES: u64 = 64 << 10;

pub async fn start(server: &Server) -> io::Result<Running> {
    let folder = Folder::create()?;
    std::fs::write(folder.data.join("redis.conf"), SETTINGS)?;
    let mut running = Running::start(server, &["./redis.conf"], folder, "socket").await?;
    running.first(|_| std::future::ready(Ok(()))).await.map(|()| running)
}

/// Reads the client's first command, or as much as shows that it does not sign in, and gives what to send for that.
pub async fn greeting(client: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut client = client.take(MAX_GREETING_BYTES);
    let count = number_after(&mut client, '*').await?;
    let mut words = vec![word(&mut client).await?];
    let is = |word: &[u8], name: &str| word.eq_ignore_ascii_case(name.as_bytes());
    if !is(&words[0], "AUTH") && !is(&words[0], "HELLO") {
        return Ok(command(count, &words));
    }
    for _ in 1..count {
        words.push(word(&mut client).await?);
    }
    // The default user has no password, and so accepts any, but only where it is named.
    match words.iter().position(|word| is(word, "AUTH")) {
        Some(0) if count == 2 => words.insert(1, b"default".into()),
        Some(at) if at + 2 < count => words[at + 1] = b"default".into(),
        _ => {}
    }
    Ok(command(words.len(), &words))
}

async fn number_after(client: &mut (impl AsyncBufRead + Unpin), sign: char) -> io::Result<usize> {
    let mut line = String::new();
    client.read_line(&mut line).await?;
    line.trim_end().strip_prefix(sign).and_then(|digits| digits.parse().ok()).ok_or(io::ErrorKind::InvalidData.into())
}

async fn word(client: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Vec<u8>> {
    let length = number_after(client, '$').await?.min(MAX_GREETING_BYTES as usize);
    let mut word = vec![0; length + 2];
    client.read_exact(&mut word).await?;
    word.truncate(length);
    Ok(word)
}

fn command(count: usize, words: &[Vec<u8>]) -> Vec<u8> {
    let written = words.iter().flat_map(|word| [format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat());
    format!("*{count}\r\n").into_bytes().into_iter().chain(written).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(words: &str) -> Vec<u8> {
        let words: Vec<Vec<u8>> = words.split(' ').map(Into::into).collect();
        command(words.len(), &words)
    }

    #[tokio::test]
    async fn any_credentials_become_the_default_users_and_nothing_else_changes() {
        for (sent, passed_on) in [
            ("AUTH secret", "AUTH default secret"),
            ("auth shop secret", "auth default secret"),
            ("HELLO 3 AUTH shop secret SETNAME web", "HELLO 3 AUTH default secret SETNAME web"),
            ("HELLO 3", "HELLO 3"),
            ("SET AUTH shop EX 5", "SET AUTH shop EX 5"),
        ] {
            let bytes = [written(sent), written("PING")].concat();
            let mut rest = &bytes[..];
            let first = greeting(&mut rest).await.unwrap();
            assert_eq!([&first, rest].concat(), [written(passed_on), written("PING")].concat(), "{sent}");
        }
    }
}
