//! Everything that a key can do. One row gives an action's name in the settings, its usual keys and its help.

use crate::domain::named_enum;

macro_rules! actions {
    ($($variant:ident = $name:literal, $keys:literal, $help:literal;)+) => {
        named_enum! { Action { $($variant = $name),+ } }

        impl Action {
            /// Its keys, separated by spaces.
            pub fn usual_keys(self) -> &'static str {
                match self { $(Self::$variant => $keys),+ }
            }

            pub fn help(self) -> &'static str {
                match self { $(Self::$variant => $help),+ }
            }
        }
    };
}

actions! {
    RunStale = "run_stale", "a", "Run every stage that is missing or stale";
    RunShown = "run_shown", "A", "Run what is missing or stale for all findings shown";
    Classify = "classify", "c", "Classify: choose the strategy and mock guidance";
    Research = "research", "r", "Research: write the oracle spec";
    Harness = "harness", "b", "Build the harness";
    Rebuild = "rebuild", "B", "Build the harness again, replacing an edited one";
    Fuzz = "fuzz", "f", "Fuzz, until a violation or a plateau";
    FuzzLong = "fuzz_long", "L", "Fuzz for the whole budget";
    Replay = "replay", "p", "Replay the saved violations in a fresh process";
    CheckFix = "check_fix", "C", "Check whether a change to the source has fixed it";
    Rescan = "rescan", "I", "Scan again, or read a newer scan";
    TestLine = "test_line", "N", "Add a finding of your own, at a line of the source";
    Restart = "restart", "ctrl-t", "Try again to start the application";
    Map = "map", "M", "Map the whole application";
    Explore = "explore", "D", "Explore a C library: write harnesses, and fuzz them";
    Send = "send", "! ctrl-s", "Repeater: send the steps, with the oracle attached";
    NextActor = "next_actor", "@", "Repeater: send this step as the next actor";
    AddStep = "add_step", "+", "Repeater: write another step";
    RemoveStep = "remove_step", "-", "Repeater: remove this step";
    MoveStepUp = "move_step_up", "(", "Repeater: move this step up";
    MoveStepDown = "move_step_down", ")", "Repeater: move this step down";
    OpenRequests = "open_requests", "ctrl-o", "Repeater: open curl lines, a HAR file or a request";
    Cancel = "cancel", "X delete", "Cancel the selected job, or this finding's run";
    CancelAll = "cancel_all", "ctrl-x", "Cancel every job";
    Real = "real", "t", "Verdict: real, a true positive";
    False = "false", "x", "Verdict: false positive";
    Accepted = "accepted", "w", "Verdict: accepted, and will not be fixed";
    TakeSuggestion = "take_suggestion", "=", "Verdict: the suggested one, with its evidence as the note";
    ClearVerdict = "clear_verdict", "backspace", "Remove the verdict and its note";
    Override = "override", "o", "Override strategy, mock, weakness, entry, test, seeds, budget";
    ClearOverrides = "clear_overrides", "O", "Remove the overrides, and keep the verdict";
    RulesOnly = "rules_only", "R", "Go back from a model's choices to the rules', or return";
    Undo = "undo", "u", "Undo the last decision";
    Redo = "redo", "U ctrl-r", "Redo the decision that was undone";
    Edit = "edit", "e", "Edit the source, harness, request or settings in sight";
    EditHarness = "edit_harness", "E", "Edit the harness in $EDITOR";
    Copy = "copy", "y", "Copy the violation's input";
    CopyRequest = "copy_request", "Y", "Copy the violation's whole request";
    Report = "report", "P", "Write a report of the findings shown";
    Export = "export", "ctrl-e", "Export a regression test, a curl line and a fuzzer";
    Search = "search", "/", "Filter the findings, or find text in a reply or the source";
    Filter = "filter", "F", "Filter by detail, access, severity, verdict and more";
    Sort = "sort", "s", "Sort the findings";
    Group = "group", "S", "Group the findings by rule or file";
    FoldAll = "fold_all", "Z", "Fold or unfold every group";
    Mark = "mark", "space", "Mark or unmark the row";
    MarkRange = "mark_range", "v", "Begin or end marking a range";
    MarkAll = "mark_all", "* ctrl-a", "Mark or unmark all findings shown";
    NextUnreviewed = "next_unreviewed", "n", "Go to the next finding without a verdict";
    NextFinding = "next_finding", "J", "Go to the next finding, from any pane";
    PreviousFinding = "previous_finding", "K", "Go to the previous finding, from any pane";
    PreviousStep = "previous_step", "[", "Previous flow step or match; in a diff, an earlier old side";
    NextStep = "next_step", "]", "Next flow step or match; in a diff, a later old side";
    EarlierRevision = "earlier_revision", "{", "In a diff, an earlier new side";
    LaterRevision = "later_revision", "}", "In a diff, a later new side";
    NextTab = "next_tab", ".", "Switch among harness, spec and diff";
    ShowReview = "show_review", "1", "Show the findings";
    ShowFuzz = "show_fuzz", "2", "Show live fuzzing and all violations";
    ShowDiff = "show_diff", "3 d", "Show the diff between two revisions";
    ShowJobs = "show_jobs", "4", "Show the jobs and their logs";
    ShowHistory = "show_history", "5", "Show the history of who changed what";
    ShowRequests = "show_requests", "6", "Show the nearest attempts, with their replies";
    ShowRepeater = "show_repeater", "7", "Show the repeater, for requests of your own";
    ShowApplication = "show_application", "8", "Show how the application starts, or how the library is explored";
    ShowSource = "show_source", "9", "Browse the source";
    Up = "up", "k up", "Move up";
    Down = "down", "j down", "Move down";
    PageUp = "page_up", "pageup ctrl-u ctrl-b", "Move up a page";
    PageDown = "page_down", "pagedown ctrl-d ctrl-f", "Move down a page";
    Top = "top", "g home", "Go to the top";
    Bottom = "bottom", "G end", "Go to the bottom, and follow new violations";
    NextPane = "next_pane", "tab l right", "Focus the next pane";
    PreviousPane = "previous_pane", "shift-tab h left", "Focus the previous pane";
    ScrollLeft = "scroll_left", "<", "Scroll unwrapped code left";
    ScrollRight = "scroll_right", ">", "Scroll unwrapped code right";
    Open = "open", "enter", "Open the row, or fold what is under it";
    Back = "back", "esc", "Leave the zoom, the screen, the marks or the filter";
    Zoom = "zoom", "z", "Zoom the focused pane";
    Wrap = "wrap", "W", "Wrap long lines of code, or cut them";
    Theme = "theme", "T", "Choose a theme";
    Reload = "reload", "ctrl-l", "Read the results and the source again, and redraw";
    Help = "help", "? f1", "Search the actions and run one";
    Suspend = "suspend", "ctrl-z", "Suspend to the shell";
    Quit = "quit", "q ctrl-c", "Quit";
}
