//! A confirmed finding as files that work without oraculum: a pytest file, a curl command, a fuzzer.

mod curl;
pub mod fuzzer;
pub mod pytest;
mod request;
mod syntax;

pub use curl::curl;

/// In the head of every exported test.
pub const EXPORTED_TEST_SIGN: &str = "Written by oraculum, and yours to edit.";
