fn main() -> Result<(), warpline::BuildScriptError> {
    warpline::BuildScript::new().file("src/kernels.ll").arch("sm_90").compile("kernels.ptx")?;
    Ok(())
}
