//! `profile PTX LAUNCHES` prints, in JSON, how often warps reach each line in each launch.

use std::collections::BTreeMap;
use std::error::Error;
use std::{env, fs};

use warpline_exec::Simulator;
use warpline_exec::launch::LaunchFile;

const STEP_LIMIT: u64 = 100_000_000;

fn main() -> Result<(), Box<dyn Error>> {
    let files: Vec<_> = env::args_os().skip(1).map(fs::read).collect::<Result<_, _>>()?;
    let [ptx, launches] = &files[..] else { return Err("usage: profile PTX LAUNCHES".into()) };
    let simulator = Simulator::load(ptx).map_err(|error| error.to_string())?;
    let breaks: Vec<u32> = (0..).zip(ptx).filter(|it| *it.1 == b'\n').map(|it| it.0).collect();
    let line_of = |offset| breaks.partition_point(|&at| at < offset) + 1;
    let mut profiles = Vec::new();
    for launch in LaunchFile::parse(launches).map_err(|error| error.message)?.launches {
        let counts = simulator.profile(&launch, STEP_LIMIT).map_err(|error| error.to_string())?;
        let by_line: BTreeMap<_, _> =
            counts.into_iter().map(|(at, it)| (line_of(at), it)).collect();
        profiles.push((launch.kernel, by_line));
    }
    println!("{}", serde_json::to_string(&profiles)?);
    Ok(())
}
