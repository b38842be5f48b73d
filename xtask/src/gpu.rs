//! Compares our PTX with llc's on a GPU: results first, and then times.

use anyhow::{Context, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use clap::Args;
use serde::Deserialize;
use xshell::{Cmd, Shell, cmd};

/// Compare results and times with llc's on a GPU; needs NVIDIA's driver, llc and clang
#[derive(Args)]
pub(crate) struct Gpu {
    /// More modules: NAME.ll, with NAME.json to compare results and NAME.large.json to time
    modules: Vec<Utf8PathBuf>,

    /// Also Eigen's tensor contraction, from the headers in this folder; needs CUDA's headers too
    #[arg(long, value_name = "DIR")]
    eigen: Option<Utf8PathBuf>,

    /// With `cpu`, only the results are compared
    #[arg(long, default_value = "cuda", value_parser = ["cuda", "cpu"])]
    device: String,

    /// The program to measure [default: a release build]
    #[arg(long, env = "WARPLINE")]
    warpline: Option<Utf8PathBuf>,

    #[arg(long, default_value = "llc-22")]
    llc: String,

    #[arg(long, default_value = "clang-22")]
    clang: String,
}

/// What a launch file says of how to compile its module.
#[derive(Deserialize)]
struct Target {
    arch: String,
    ptx: u32,
}

const STRAIGHT_LINE_PASSES: [&str; 4] =
    ["separate-const-offset-from-gep", "speculative-execution", "slsr", "nary-reassociate"];
const VARIANTS: [&str; 3] = ["llc.ptx", "warpline.ptx", "plain.ptx"];
const REPEATS: &str = "10";

struct Rig<'a> {
    shell: &'a Shell,
    task: &'a Gpu,
    warpline: Utf8PathBuf,
    scratch: &'a Utf8Path,
}

impl Gpu {
    pub(crate) fn run(self, shell: &Shell) -> anyhow::Result<()> {
        let warpline = crate::program::path_or_build(shell, self.warpline.clone())?;
        let folder = shell.create_temp_dir()?;
        let rig = Rig { shell, task: &self, warpline, scratch: folder.path().try_into()? };
        let mut modules = vec![rig.built_in_module("kernels", &["-nocudainc", "-nocudalib"])?];
        if let Some(folder) = &self.eigen {
            let folder =
                folder.canonicalize_utf8().with_context(|| format!("cannot find {folder}"))?;
            let toolkit = shell.var("CUDA_HOME").map(|home| format!("--cuda-path={home}"));
            let flags: Vec<_> =
                ["-I", folder.as_str()].into_iter().chain(toolkit.as_deref()).collect();
            modules.push(rig.built_in_module("eigen", &flags)?);
        }
        for path in &self.modules {
            modules.push(path.canonicalize_utf8().with_context(|| format!("cannot find {path}"))?);
        }
        for module in &modules {
            rig.compile(module)
                .and_then(|()| rig.compare(module))
                .with_context(|| module.clone())?;
            println!("{}: the results are llc's", module.file_name().unwrap_or_default());
            let large = module.with_extension("large.json");
            if self.device == "cuda" && large.exists() {
                rig.time(&large)?;
            }
        }
        Ok(())
    }
}

impl Rig<'_> {
    fn built_in_module(&self, name: &str, flags: &[&str]) -> anyhow::Result<Utf8PathBuf> {
        let clang = &self.task.clang;
        let module = self.scratch.join(format!("{name}.ll"));
        for launches in ["json", "large.json"] {
            self.shell.copy_file(format!("xtask/src/gpu/{name}.{launches}"), self.scratch)?;
        }
        cmd!(self.shell, "{clang} --cuda-device-only --cuda-gpu-arch=sm_75 {flags...} -w -O3 -S -emit-llvm xtask/src/gpu/{name}.cu -o {module}")
            .quiet()
            .run()?;
        Ok(module)
    }

    fn compile(&self, module: &Utf8Path) -> anyhow::Result<()> {
        let Target { arch, ptx } =
            serde_json::from_str(&self.shell.read_file(module.with_extension("json"))?)?;
        let llc = &self.task.llc;
        let warpline = &self.warpline;
        let ptx = ptx.to_string();
        let [theirs, ours, plain] = VARIANTS.map(|name| self.scratch.join(name));
        let build =
            || cmd!(self.shell, "{warpline} build {module} --arch {arch} --ptx {ptx} -o").quiet();
        cmd!(self.shell, "{llc} -O3 -mcpu={arch} -mattr=+ptx{ptx} {module} -o {theirs}")
            .quiet()
            .run()?;
        build().arg(ours).run()?;
        build()
            .arg(plain)
            .args(STRAIGHT_LINE_PASSES.map(|pass| format!("--disable-pass={pass}")))
            .run()?;
        Ok(())
    }

    fn compare(&self, module: &Utf8Path) -> anyhow::Result<()> {
        let expected = self.scratch.join("expected.json");
        read(self.launch(VARIANTS[0], &module.with_extension("json")).arg("-o").arg(&expected))?;
        VARIANTS[1..].iter().try_for_each(|ours| read(self.launch(ours, &expected)).map(drop))
    }

    fn time(&self, launches: &Utf8Path) -> anyhow::Result<()> {
        let times = |variant| -> anyhow::Result<Vec<(String, f64)>> {
            let listing = read(self.launch(variant, launches).args(["--repeat", REPEATS]))?;
            let times =
                listing.lines().filter_map(|line| line.strip_suffix(" µs")?.split_once(": "));
            times.map(|(kernel, time)| Ok((kernel.to_owned(), time.parse()?))).collect()
        };
        let [theirs, ours, plain] = VARIANTS.map(times);
        println!(
            "  µs, best of {REPEATS}: llc, warpline, warpline without the straight-line passes"
        );
        for (((kernel, theirs), (_, ours)), (_, plain)) in
            theirs?.into_iter().zip(ours?).zip(plain?)
        {
            println!("  {theirs:>10.1} {ours:>10.1} {plain:>10.1}  {kernel}");
        }
        Ok(())
    }

    fn launch(&self, variant: &str, launches: &Utf8Path) -> Cmd<'_> {
        let warpline = &self.warpline;
        let ptx = self.scratch.join(variant);
        let device = &self.task.device;
        cmd!(self.shell, "{warpline} run --device {device} {ptx} {launches} --show 0")
    }
}

/// What the command printed; its messages become the error.
fn read(command: Cmd<'_>) -> anyhow::Result<String> {
    let done = command.ignore_status().output()?;
    ensure!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr).trim_end());
    Ok(String::from_utf8(done.stdout)?)
}
