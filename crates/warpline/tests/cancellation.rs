//! Builds that are cancelled under way. They are stopped through a `tracing` subscriber, whose cached
//! state is the process's, so this test has a process to itself.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};

use tracing::{Subscriber, span};
use tracing_subscriber::layer::{Context, SubscriberExt};
use tracing_subscriber::{Layer, registry};
use warpline::{Compiler, Monitor, Options};

const HELPER: &str = "define internal i32 @triple(i32 %x) { %y = mul i32 %x, 3 ret i32 %y }\n";

fn kernel(number: u32) -> String {
    format!(
        "define ptx_kernel void @k{number}(ptr %out, i32 %n) {{
entry:
  br label %loop
loop:
  %i = phi i32 [ {number}, %entry ], [ %next, %loop ]
  %at = getelementptr i32, ptr %out, i32 %i
  %value = call i32 @triple(i32 %i)
  store i32 %value, ptr %at
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}}\n"
    )
}

#[test]
fn a_build_that_is_cancelled_anywhere_leaves_no_trace() {
    let text = HELPER.to_owned() + &(0..8).map(kernel).collect::<String>();
    let mut options = Options::default();
    options.jobs = Some(NonZeroUsize::MIN);
    let clean = warpline::compile("k.ll", &*text, &options);
    let mut compiler = Compiler::new(options);
    compiler.set_source("k.ll", &*text);

    let mut cancellations = 0;
    let finished = loop {
        let monitor = Monitor::new();
        let canceller = CancelAfter { spans: AtomicUsize::new(12), monitor: monitor.clone() };
        let build = tracing::subscriber::with_default(registry().with(canceller), || {
            compiler.compile_with(&monitor)
        });
        match build {
            Some(build) => break build,
            None => cancellations += 1,
        }
    };
    assert!(cancellations > 20, "only {cancellations} builds were cancelled");
    assert_eq!((finished.output, finished.recompiled), (clean.output, clean.recompiled));
}

/// Cancels a build from within, once so many queries have begun.
struct CancelAfter {
    spans: AtomicUsize,
    monitor: Monitor,
}

impl<S: Subscriber> Layer<S> for CancelAfter {
    fn on_new_span(&self, _: &span::Attributes, _: &span::Id, _: Context<S>) {
        if self.spans.fetch_sub(1, Ordering::Relaxed) == 1 {
            self.monitor.cancel();
        }
    }
}
