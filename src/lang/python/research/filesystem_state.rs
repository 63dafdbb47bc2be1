//! The check on what a call leaves on the disk.

use super::Design;

pub fn design() -> Design {
    let caveats = [
        "the folders at and above each path that the call is given are listed before and after it",
        "links are resolved, so a file counts where it really lies",
        "files named by input are removed after each call, and the whole copy is restored between runs",
        "a write outside scratch, which the sandbox refuses, is judged by its path",
    ];
    Design { inspects: "the files that the call creates".into(), mock: None, caveats: caveats.map(Into::into).into() }
}
