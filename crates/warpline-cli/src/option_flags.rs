//! Shows the library's own flags to clap.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use warpline::{Flag, Options, UnknownName};

/// What the flags of [`Flag::ALL`] come to.
pub(crate) struct OptionFlags(pub(crate) Options);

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
            argument.value_name(name).action(ArgAction::Append).value_parser(value_of(flag.name))
        }
        None => argument.action(ArgAction::Set).num_args(0).default_missing_value(""),
    }
}

impl Args for OptionFlags {
    fn augment_args(command: Command) -> Command {
        command.args(Flag::ALL.iter().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        OptionFlags::augment_args(command)
    }
}

impl FromArgMatches for OptionFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<OptionFlags, clap::Error> {
        let mut flags = OptionFlags(Options::default());
        flags.update_from_arg_matches(matches)?;
        Ok(flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for flag in Flag::ALL {
            for value in matches.get_many::<String>(flag.name).into_iter().flatten() {
                self.0.set(flag.name, value).expect("clap has checked the value");
            }
        }
        Ok(())
    }
}
