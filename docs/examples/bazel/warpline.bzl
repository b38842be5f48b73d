"""A rule that compiles LLVM IR to PTX, in a persistent worker where Bazel allows one."""

def _ptx_module(ctx):
    ptx = ctx.actions.declare_file(ctx.label.name + ".ptx")
    args = ctx.actions.args()
    args.add("build")
    args.add_all(ctx.files.srcs)
    args.add_all(ctx.files.libraries, before_each = "--link")
    args.add("--arch", ctx.attr.arch)
    args.add_all(ctx.attr.opts)
    args.add("-o", ptx)

    # The lines of this file are what a worker gets as its request.
    args.use_param_file("@%s", use_always = True)
    args.set_param_file_format("multiline")
    ctx.actions.run(
        executable = ctx.executable.compiler,
        arguments = [args],
        inputs = ctx.files.srcs + ctx.files.libraries,
        outputs = [ptx],
        mnemonic = "Warpline",
        execution_requirements = {"supports-workers": "1", "requires-worker-protocol": "json"},
    )
    return [DefaultInfo(files = depset([ptx]))]

ptx_module = rule(
    implementation = _ptx_module,
    attrs = {
        "srcs": attr.label_list(allow_files = [".ll", ".bc"], mandatory = True),
        "libraries": attr.label_list(allow_files = [".ll", ".bc"], doc = "Such as libdevice."),
        "arch": attr.string(mandatory = True),
        "opts": attr.string_list(doc = "More flags for `warpline build`."),
        "compiler": attr.label(
            default = "//:tools/warpline",
            allow_single_file = True,
            executable = True,
            cfg = "exec",
        ),
    },
)
