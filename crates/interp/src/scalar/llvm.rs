//! The LLVM dialect's arithmetic, by the `arith` and `math` ops that mean the same.

use kerf_ir::{Op, PrintOptions};

/// `None` for an op that does not work element by element.
pub(crate) fn twin(name: &str) -> Option<&str> {
    let name = name.strip_prefix("llvm.")?;
    let Some(intrinsic) = name.strip_prefix("intr.") else { return instruction(name) };
    Some(match intrinsic {
        "smin" => "minsi",
        "smax" => "maxsi",
        "umin" => "minui",
        "umax" => "maxui",
        "abs" => "absi",
        "fabs" => "absf",
        "fmuladd" => "fma",
        "maxnum" => "maxnumf",
        "minnum" => "minnumf",
        "maximum" => "maximumf",
        "minimum" => "minimumf",
        "pow" => "powf",
        "powi" => "fpowi",
        "rint" | "nearbyint" => "roundeven",
        "ctlz" | "cttz" | "ctpop" | "copysign" | "sqrt" | "fma" | "ceil" | "floor" | "trunc"
        | "round" | "roundeven" | "exp" | "exp2" | "log" | "log2" | "log10" | "sin" | "cos"
        | "tan" | "asin" | "acos" | "atan" | "atan2" | "sinh" | "cosh" | "tanh" | "is.fpclass"
        | "bswap" | "bitreverse" | "sadd.sat" | "uadd.sat" | "ssub.sat" | "usub.sat" => intrinsic,
        _ => return None,
    })
}

fn instruction(name: &str) -> Option<&'static str> {
    Some(match name {
        "add" => "addi",
        "sub" => "subi",
        "mul" => "muli",
        "sdiv" => "divsi",
        "udiv" => "divui",
        "srem" => "remsi",
        "urem" => "remui",
        "and" => "andi",
        "or" => "ori",
        "xor" => "xori",
        "shl" => "shli",
        "ashr" => "shrsi",
        "lshr" => "shrui",
        "fadd" => "addf",
        "fsub" => "subf",
        "fmul" => "mulf",
        "fdiv" => "divf",
        "frem" => "remf",
        "fneg" => "negf",
        "icmp" => "cmpi",
        "fcmp" => "cmpf",
        "select" => "select",
        "trunc" => "trunci",
        "sext" => "extsi",
        "zext" | "ptrtoint" | "inttoptr" | "addrspacecast" => "index_castui",
        "fptrunc" => "truncf",
        "fpext" => "extf",
        "sitofp" => "sitofp",
        "uitofp" => "uitofp",
        "fptosi" => "fptosi",
        "fptoui" => "fptoui",
        "bitcast" => "bitcast",
        _ => return None,
    })
}

/// The promises and freedoms of an op, separated by commas.
pub(super) fn flags(op: Op<'_>) -> String {
    let mut flags = String::new();
    if matches!(op.name(), "llvm.add" | "llvm.sub" | "llvm.mul" | "llvm.shl" | "llvm.trunc") {
        // They are a property and no attribute, so the C API shows them only in print.
        let mut options = PrintOptions::default();
        options.local_scope = true;
        let text = op.print(&options);
        flags +=
            text.split_once("overflow<").and_then(|it| it.1.split('>').next()).unwrap_or_default();
    }
    let is_set = |name| op.attribute(name).and_then(|it| it.as_int()).is_some_and(|it| it != 0);
    if is_set("is_zero_poison") || is_set("is_int_min_poison") {
        flags += ",poisons_edge";
    }
    for name in ["isDisjoint", "nonNeg"].into_iter().filter(|name| op.attribute(name).is_some()) {
        flags = format!("{flags},{name}");
    }
    if op.is("llvm.intr.fmuladd") {
        flags += ",contract";
    }
    flags
}
