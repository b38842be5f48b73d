//! Bazel's persistent worker, in JSON: requests on standard input, a response to each on standard
//! output. The jobs of recent command lines are kept, so a repeated one compiles only what changed.

use std::io;
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;
use serde::{Deserialize, Serialize};

use crate::job::Job;
use crate::{Command, files};

pub(crate) const FLAG: &str = "--persistent_worker";

/// Each holds all of its module in memory.
const MAX_JOBS: usize = 16;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request {
    arguments: Vec<String>,
    request_id: i32,
    cancel: bool,
    sandbox_dir: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    exit_code: i32,
    output: String,
    request_id: i32,
}

/// With their command lines, the one used last at the end.
#[derive(Default)]
struct Jobs(Vec<(Vec<String>, Job)>);

/// `common` are the arguments that the worker was started with, which precede each request's.
pub(crate) fn serve(common: &[String]) -> anyhow::Result<ExitCode> {
    let home = std::env::current_dir()?;
    let mut jobs = Jobs::default();
    for request in serde_json::Deserializer::from_reader(io::stdin().lock()).into_iter() {
        let request: Request = request.context("cannot read a work request")?;
        // Requests are served in turn, so the one to be cancelled has had its response.
        if request.cancel {
            continue;
        }
        let (exit_code, output) = match std::env::set_current_dir(home.join(&request.sandbox_dir)) {
            Ok(()) => jobs
                .run([common, &request.arguments].concat())
                .unwrap_or_else(|usage| (usage.exit_code(), usage.to_string())),
            Err(error) => (1, format!("error: cannot enter {}: {error}\n", request.sandbox_dir)),
        };
        let response = Response { exit_code, output, request_id: request.request_id };
        files::write("-".into(), (serde_json::to_string(&response)? + "\n").as_bytes())?;
    }
    std::mem::forget(jobs);
    Ok(ExitCode::SUCCESS)
}

impl Jobs {
    fn run(&mut self, arguments: Vec<String>) -> Result<(i32, String), clap::Error> {
        let mut job = match self.0.iter().position(|(known, _)| *known == arguments) {
            Some(position) => self.0.remove(position).1,
            None => new_job(&arguments)?,
        };
        job.reporter.transcript = Some(String::new());
        let exit_code = i32::from(!job.run());
        let output = job.reporter.transcript.take().unwrap_or_default();
        if self.0.len() == MAX_JOBS {
            self.0.remove(0);
        }
        self.0.push((arguments, job));
        Ok((exit_code, output))
    }
}

fn new_job(arguments: &[String]) -> Result<Job, clap::Error> {
    match Command::try_parse_from(["warpline"].into_iter().chain(arguments.iter().map(|a| &**a)))? {
        Command::Build(build) => build.into_job_on_files("the worker"),
        _ => Err(crate::usage_error("the worker runs only `build`")),
    }
}
