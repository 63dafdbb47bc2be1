//! Mock designs. Each says why an alias or an async call cannot slip past it.

use super::Design;
use crate::domain::{MockDesign, MockFamily, Sink};

const AT_CALL_SITE: &str = "the call site is rewritten at import, so the name that the callee goes by does not matter";
const WHEN_AWAITED: &str = "an awaitable result counts when it is awaited, and not if it never is";

pub fn design(sink: &Sink, fake_behavior: Option<&str>) -> Design {
    let profile = sink.weakness.profile();
    let (intercepts, aliases, asynchronous) = match profile.mock {
        MockFamily::HttpClient => (
            "name look-up and `socket.connect`, while the sink's call runs",
            "every client ends in a socket, and checks inside the client still run",
            "tasks and pooled threads that the call starts are attributed to it",
        ),
        MockFamily::Subprocess => (
            "`Popen`, `os.system`, exec and spawn, while the sink's call runs",
            "`Popen` is patched on its class and the rest raise audit events, so no import style avoids them",
            "asyncio's subprocesses go through `Popen` too",
        ),
        MockFamily::DbEngine => ("the query argument, before the driver sees it", AT_CALL_SITE, WHEN_AWAITED),
        MockFamily::Interpreter => ("the source argument, before it is compiled", AT_CALL_SITE, WHEN_AWAITED),
        MockFamily::Canary => {
            ("the canary, while the sink's call runs", AT_CALL_SITE, "a lazy parser is run to its end inside the call")
        }
        MockFamily::Recorder => ("the call, before it is made", AT_CALL_SITE, WHEN_AWAITED),
    };
    Design {
        inspects: profile.captures.into(),
        mock: Some(MockDesign {
            family: profile.mock,
            intercepts: intercepts.into(),
            fake: fake_behavior.unwrap_or(profile.mock.fake_behavior()).into(),
            aliases: aliases.into(),
            asynchronous: asynchronous.into(),
        }),
        caveats: profile.caveat.into_iter().map(Into::into).collect(),
    }
}
