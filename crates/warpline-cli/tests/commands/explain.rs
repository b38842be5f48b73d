use crate::{Folder, kernels};

#[test]
fn names_stay_text_in_the_page_and_on_a_terminal() {
    let folder = Folder::new();
    folder.write(
        "<i>.ll",
        r#"define internal ptx_kernel void @"<i>\1B"(ptr %"<i>p") {
           "<i>entry":
             br label %"<i>loop"
           "<i>loop":
             %"<i>" = load volatile i1, ptr %"<i>p"
             call void asm sideeffect "// <i>", ""()
             br i1 %"<i>", label %"<i>loop", label %end
           end:
             ret void
           }"#,
    );
    let page = folder.succeed("warpline explain '<i>.ll' --no-ptxas --html -");
    assert!(!page.contains("<i>") && page.contains("// &lt;i&gt;"), "{page}");
    assert_eq!((page.matches("<rect").count(), page.matches(r#"class="back""#).count()), (3, 1));
    assert!(page.contains("<ins>+"), "no pass has a diff");
    assert!(!folder.succeed("warpline explain '<i>.ll' --no-ptxas").contains('\x1b'));
}

#[test]
#[ignore = "needs chromium"]
fn a_browser_shows_the_function_that_is_chosen() {
    let folder = Folder::new();
    folder.write("k.ll", kernels(&[("first", 1), ("second", 2)]));
    folder.succeed("warpline explain k.ll --no-ptxas --html report.html");
    // The page allows no script, so one outside it does the clicking.
    folder.write(
        "probe.html",
        r#"<iframe src="report.html" width="1200" height="800" onload="
             const page = this.contentDocument;
             const shown = () => [...page.querySelectorAll('h2, svg text')]
               .filter(it => it.getBoundingClientRect().width > 0).map(it => it.textContent.split(' ')[0]);
             const before = shown();
             page.querySelectorAll('nav a')[1].click();
             document.body.textContent = `saw ${before} then ${shown()}.`;
           "></iframe>"#,
    );
    let seen = folder.succeed(
        "HOME=$PWD chromium --headless $([ $(id -u) = 0 ] && echo --no-sandbox) --disable-gpu \
         --disable-quic --no-first-run --disable-background-networking --disable-component-update \
         --disable-sync --user-data-dir=profile --allow-file-access-from-files --dump-dom probe.html",
    );
    assert!(seen.contains("saw first,%b1 then second,%b1."), "{seen}");
}
