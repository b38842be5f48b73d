//! Shows the library's own flags to clap.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use warpline::{Flag, Options, UnknownName};

/// What the flags of [`Flag::ALL`] come to.
pub(crate) struct OptionFlags<const ONLY_SOURCE: bool = false>(pub(crate) Options);

/// For the commands that read CUDA source, but optimise nothing.
pub(crate) type SourceFlags = OptionFlags<true>;

fn flags(only_source: bool) -> impl Iterator<Item = &'static Flag> {
    const SOURCE: [&str; 7] =
        ["--arch", "-I", "-D", "--std", "--clang", "--clang-arg", "--cuda-path"];
    Flag::ALL.iter().filter(move |flag| !only_source || SOURCE.contains(&flag.name))
}

/// Has clap report a value that `flag` does not take.
pub(crate) fn value_of(flag: &'static str) -> impl Fn(&str) -> Result<String, UnknownName> + Clone {
    move |value| Options::default().set(flag, value).map(|()| value.to_owned())
}

fn argument(flag: &'static Flag) -> Arg {
    let argument = Arg::new(flag.name).help(flag.help);
    let argument = match flag.name.strip_prefix("--") {
        Some(long) => argument.long(long).short(flag.short),
        None => argument.short(flag.name.chars().last()),
    };
    match flag.value_name {
        Some(name) => {
            let argument = argument.value_name(name).allow_hyphen_values(name == "ARG");
            argument.action(ArgAction::Append).value_parser(value_of(flag.name))
        }
        None => argument.action(ArgAction::Set).num_args(0).default_missing_value(""),
    }
}

impl<const ONLY_SOURCE: bool> Args for OptionFlags<ONLY_SOURCE> {
    fn augment_args(command: Command) -> Command {
        command.args(flags(ONLY_SOURCE).map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const ONLY_SOURCE: bool> FromArgMatches for OptionFlags<ONLY_SOURCE> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = OptionFlags(Options::default());
        flags.update_from_arg_matches(matches)?;
        Ok(flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for flag in flags(ONLY_SOURCE) {
            for value in matches.get_many::<String>(flag.name).into_iter().flatten() {
                self.0.set(flag.name, value).expect("clap has checked the value");
            }
        }
        Ok(())
    }
}
