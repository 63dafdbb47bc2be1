//! `oraculum completions` and `oraculum man`, both made from the definitions of the flags.

use clap::{Args, Command};
use clap_complete::Shell;
use clap_mangen::Man;

use super::{Exit, print};

#[derive(Args)]
#[command(after_help = "Examples:
  oraculum completions bash > ~/.local/share/bash-completion/completions/oraculum
  oraculum completions fish > ~/.config/fish/completions/oraculum.fish")]
pub struct CompletionFlags {
    /// The shell to write a script for
    shell: Shell,
}

pub fn completions(flags: &CompletionFlags, mut command: Command) -> anyhow::Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(flags.shell, &mut command, "oraculum", &mut script);
    print(&String::from_utf8(script)?).map(|()| Exit::Done)
}

/// One page, with a section for each command.
pub fn man(command: Command) -> anyhow::Result<Exit> {
    let mut command = command.disable_help_subcommand(true);
    // Before the flags that every command takes are copied into each.
    let commands: Vec<_> = command.get_subcommands().cloned().collect();
    command.build();
    let (whole, mut page) = (Man::new(command.clone()), Vec::new());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    whole.render_options_section(&mut page)?;
    let mut page = String::from_utf8(page)? + &verbatim(".SH USAGE", &command);
    for command in commands {
        let (section, mut about, mut options) =
            (Man::new(command.clone().disable_help_flag(true)), Vec::new(), Vec::new());
        section.render_description_section(&mut about)?;
        section.render_options_section(&mut options)?;
        page +=
            &String::from_utf8(about)?.replace(".SH DESCRIPTION", &format!(".SH \"oraculum {}\"", command.get_name()));
        page += &String::from_utf8(options)?.replace(".SH OPTIONS\n", "").replace("\n.SH ", "\n.SS ");
        page += &verbatim(".PP", &command);
    }
    print(&page).map(|()| Exit::Done)
}

/// The examples, with their lines as they are.
fn verbatim(heading: &str, command: &Command) -> String {
    let Some(text) = command.get_after_help().map(ToString::to_string) else { return String::new() };
    let lines = text
        .lines()
        .map(|line| format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq")));
    format!("{heading}\n.nf\n{}.fi\n", lines.collect::<String>())
}
