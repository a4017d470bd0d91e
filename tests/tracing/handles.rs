use std::sync::Arc;

use kerf::ir::{Context, Module};
use kerf::trace::ElementKind::{F32, I32, String as Text};
use kerf::trace::{CachePolicy, DYNAMIC, Program, Scalar, Usage, dims};

use super::{computes, fails, gives, tensors, traced, traps};

fn names(program: &Program<'_>, function: &str) -> [Vec<String>; 2] {
    let signature = program.signature(function).unwrap();
    [signature.inputs, signature.outputs].map(|all| all.into_iter().map(|each| each.name).collect())
}

#[test]
fn reads_and_writes_decide_the_signature() {
    let module = traced(|program| {
        let [a, b, measured, overwritten] = ["a", "b", "measured", "overwritten"]
            .map(|name| program.input(name, I32, dims![2]).unwrap());
        let kept = program.function("f", || {
            overwritten.assign(&b.add(measured.extent(-1)?)?)?;
            measured.assign(&measured)?;
            assert!(measured.peek_storage().is_some());
            let _dropped = a.neg()?.named("dropped");
            a.assign(&a.add(&overwritten)?)?;
            Ok(a.mul(2)?.named("kept"))
        })?;
        assert_eq!(names(program, "f"), [vec!["a", "b"], vec!["a", "overwritten", "kept"]]);

        let slot = kept.slot();
        program.function("g", || {
            measured.storage()?;
            b.move_from(&{ kept })
        })?;
        assert_eq!(names(program, "g"), [vec!["measured", "kept"], vec!["b"]]);
        let (f, g) = (Some("f".to_owned()), Some("g".to_owned()));
        let expected = Usage {
            constructed: f.clone(),
            destroyed: g.clone(),
            first_read: g.clone(),
            last_read: g,
            first_written: f.clone(),
            last_written: f,
        };
        assert_eq!(program.usage(slot), Some(expected));
        Ok(())
    });
    gives(&module, &["2xi32=1,2", "2xi32=10"], &["2xi32=13,14", "2xi32=12", "2xi32=26,28"]);
    computes(&module, "g", &tensors(&["2xi32=0", "2xi32=7"]), &tensors(&["2xi32=7"]));
}

#[test]
fn extents_are_queried_shared_and_checked() {
    let module = traced(|program| {
        let x = program.input("x", F32, dims![DYNAMIC, 1i64 << 33])?;
        assert_eq!(format!("{:?}", x.shape()), "[extent(x, 0), 8589934592]");
        let a = program.input("a", I32, dims![DYNAMIC])?;
        let b = program.input("b", I32, dims![a.extent(0)? + 1])?;
        let last = program.function("f", || b.select(0, a.extent(0)?))?;
        let long = program.function("g", || b.add(&last))?;
        program.function("h", || long.sum(0)).map(drop)
    });
    gives(&module, &["2xi32=0", "3xi32=4,5,6"], &["i32=6"]);
    traps(&module, &["2xi32=0", "4xi32=0"], "axis 0 of \"b\" must be extent(a, 0) + 1");
    computes(&module, "h", &tensors(&["5xi32=2"]), &tensors(&["1xi32=10"]));
}

#[test]
fn assignment_shares_storage_and_passes_data_on() {
    traced(|program| {
        let (a, b) = (program.input("a", F32, dims![])?, program.input("b", F32, dims![])?);
        let (empty, data) = (program.handle(""), Arc::new(tensors(&["1.0"]).remove(0)));
        empty.set_cache_policy(CachePolicy::Prefetch)?;
        empty.attach(data.clone());
        assert!(empty.rank() == 0 && empty.cache_policy().is_none() && empty.data().is_none());

        a.attach(data.clone());
        let copy = a.copy()?;
        assert!(
            copy.slot() != a.slot()
                && copy.storage()? == a.storage()?
                && a.storage()? != b.storage()?
        );
        copy.set_cache_policy(CachePolicy::Prefetch)?;
        a.set_cache_policy(CachePolicy::NonCacheable)?;
        assert_eq!(a.cache_policy(), Some(CachePolicy::Prefetch));
        assert!(program.take_warnings()[0].message().contains("NonCacheable is ignored"));

        b.move_from(&copy)?;
        assert_eq!((&*b.name(), &*copy.name(), copy.data()), ("b", "a", None));
        program.function("f", || b.neg())?;
        assert!(Arc::ptr_eq(program.signature("f")?.inputs[0].data.as_ref().unwrap(), &data));
        copy.attach(tensors(&["2.0"]).remove(0));
        fails(b.assign(&copy), "different host data");
        Ok(())
    });
}

#[test]
fn misuse_is_an_error_that_leaves_nothing_behind() {
    let other = Module::new(&Context::new());
    let module = Module::new(&Context::new());
    let (program, stranger) = (Program::new(&module), Program::new(&other).handle("stranger"));
    let x = program.input("x", F32, dims![2, 3]).unwrap();
    fails(program.input("y", F32, dims![-2]), "negative extent");
    fails(program.input("y", F32, dims![1i64 << 40, 1i64 << 40]), "too large");
    fails(program.input("y", Text, dims![1]), "can't be traced");
    fails(x.neg(), "inside a function");
    fails(x.extent(-3), "no axis -3 in rank 2");
    let outcome = program.function("f", || {
        fails(program.input("y", F32, dims![1]), "outside functions");
        fails(program.function("g", || Ok(())), "don't nest");
        fails(x.add(&stranger), "another program");
        fails(x.add(&program.handle("h")), "\"h\" is empty");
        x.assign(&x.sum(0)?)?;
        program.for_each(0, 2, 1, |i| program.branch(i, || Ok(()), || x.cast(I32)?.exp().map(drop)))
    });
    fails(outcome, "math.exp needs floats");
    assert_eq!((module.body().unwrap().ops().count(), x.extent(0).unwrap()), (0, Scalar::from(2)));
    program.function("f", || Ok(())).unwrap();
    fails(program.function("f", || Ok(())), "already has a symbol");
}

#[test]
fn ops_are_located_at_the_callers_line() {
    let mut line = 0;
    let module = traced(|program| {
        let x = program.input("x", F32, dims![4])?;
        line = line!() + 1;
        program.function("f", || x.exp()?.select(0, Scalar::symbol("at"))).map(drop)
    });
    module.functions()[0].walk(|op| {
        let position = op.location().position().unwrap();
        assert_eq!((&*position.file, position.line), (file!(), line));
    });
    traps(&module, &["4xf32=0", "4"], "out of bounds");
}
