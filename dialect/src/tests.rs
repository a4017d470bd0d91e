use kerf_ir::{Builder, Context, Module, Op, Type, Value};

use crate::casts::*;
use crate::*;

fn function(body: &str) -> Module {
    let arguments = "%a: tensor<4x1x?xf32, \"e\">, %v: tensor<6xf32>, %n: index, %x: f32";
    let text = format!("func.func @f({arguments}) {{\n{body}\nreturn }}");
    Module::parse(&Context::new(), "test.mlir", text).unwrap()
}

/// The function's arguments and ops, and a builder at its end.
fn parts(module: &Module) -> ([Value<'_>; 4], Vec<Op<'_>>, Builder<'_>) {
    let body = module.functions()[0].body();
    let arguments = [0, 1, 2, 3].map(|at| body.argument(at));
    (arguments, body.ops().collect(), Builder::before(body.terminator().unwrap()))
}

fn ty<'m>(module: &'m Module, text: &str) -> Type<'m> {
    Type::parse(module.context(), &format!("tensor<{text}>")).unwrap()
}

#[test]
fn every_builder_makes_a_valid_op_that_its_view_reads_back() {
    let module = function("");
    let ([a, v, n, x], _, b) = parts(&module);
    let sizes = [Size::Constant(2), Size::Value(n)];

    let window: Window<'_> =
        [Range::point(n), Range::new(0, 1, 1), Range::new(1, n, -1)].into_iter().collect();
    let slice = ExtractSlice::build(b, a, &window);
    assert_eq!(slice.ty(), ty(&module, "1x?xf32, \"e\""));
    let insert = InsertSlice::defining(InsertSlice::build(b, slice, a, &window)).unwrap();
    assert!(insert.footprint().equals(&window.footprint()).is_yes());
    assert_eq!(
        (insert.source(), insert.destination(), insert.window().sizes()),
        (slice, a, window.sizes())
    );

    assert_eq!(Empty::defining(Empty::build(b, &sizes, x.ty())).unwrap().sizes()[..], sizes);
    assert_eq!(Splat::defining(Splat::build(b, x, &sizes, x.ty())).unwrap().sizes()[..], sizes);
    let generated = Generate::build(b, &sizes, n.ty(), |_, indices| indices[1]);
    assert_eq!(Generate::defining(generated).unwrap().sizes()[..], sizes);
    let pad = Pad::defining(Pad::build(b, v, &sizes[..1], &sizes[1..], |_, _| x)).unwrap();
    assert_eq!((pad.low()[0], pad.high()[0], pad.uniform_element()), (sizes[0], sizes[1], Some(x)));
    assert_eq!(Concat::build(b, 0, &[v, v]).ty(), ty(&module, "12xf32"));

    let group = std::slice::from_ref(&(0..2));
    let expanded = ExpandShape::build(b, v, group, &[2.into(), 3.into()]);
    assert_eq!(ExpandShape::defining(expanded).unwrap().groups()[..], *group);
    assert_eq!(CollapseShape::build(b, expanded, group).ty(), v.ty());
    let shape = FromElements::build(b, &[n, n], ty(&module, "2xindex"));
    let reshaped = Reshape::build(b, v, shape, ty(&module, "?x?xf32"));
    assert_eq!(Size::dims(b, reshaped)[..], [Size::Value(n); 2]);

    let updated = Insert::build(b, Extract::build(b, v, &[n]), v, &[Rank::build(b, a)]);
    assert_eq!(destination::of(updated), Some(v));
    let indices = FromElements::build(b, &[n, n], ty(&module, "2x1xindex"));
    let gathered = Gather::build(b, v, indices, &[0], ty(&module, "2xf32"));
    assert_eq!(
        Scatter::defining(Scatter::build(b, gathered, v, indices, &[0])).unwrap().axes()[..],
        [0]
    );
    assert_eq!(Bitcast::defining(Bitcast::build(b, v, ty(&module, "6xi32"))).unwrap().source(), v);
    assert_eq!(Dim::defining(Dim::at(b, a, 2)).unwrap().axis(), Some(2));
    assert_eq!(window.values(b)[2].map(Value::constant_int), [Some(1), None, Some(-1)]);
    module.verify().unwrap();
}

#[test]
fn sizes_fold_and_create_only_what_is_left() {
    let module = function("");
    let ([a, _, n, _], _, b) = parts(&module);
    assert_eq!(Size::from(3).times(b, 4).minus(b, 2), Size::Constant(10));
    assert_eq!(Size::from(n).times(b, 1).plus(b, 0), Size::Value(n));
    assert_eq!(Size::from(n).minus(b, n), Size::Constant(0));
    assert_eq!(parts(&module).1.len(), 1);

    let expr = Expr::dim(a, 2) * 3 - &Expr::from(n) + 1;
    assert!(Expr::from(expr.materialize(b)).same_as(&expr));
    assert_eq!(parts(&module).1.iter().filter(|op| op.operand_count() > 0).count(), expr.cost());
    assert_eq!(
        Size::dims(b, a).iter().map(|size| size.extent()).collect::<Vec<_>>(),
        [Some(4), Some(1), None]
    );
}

#[test]
fn types_are_compared_by_what_they_know() {
    let module = function("");
    let preserves = |a, b| preserves_static_information(ty(&module, a), ty(&module, b));
    assert!(
        preserves("?x2xf32", "3x2xf32")
            && preserves("*xf32", "2xf32")
            && preserves("2xf32", "2xf32")
    );
    assert!(
        !preserves("3x?xf32", "?x2xf32")
            && !preserves("2xf32", "3xf32")
            && !preserves("?xf32", "*xf32")
    );
    assert!(!preserves("?xf32", "2xi32") && !preserves("?xf32", "2xf32, \"e\""));
    assert!(equal_ignoring_encoding(ty(&module, "2xf32"), ty(&module, "2xf32, \"e\"")));
    assert!(!equal_ignoring_encoding(ty(&module, "2xf32"), ty(&module, "?xf32")));
}

#[test]
fn casts_that_forget_fold_into_their_users() {
    let module = function(
        "%loose = tensor.cast %v : tensor<6xf32> to tensor<?xf32>
        %tight = tensor.cast %loose : tensor<?xf32> to tensor<6xf32>
        %put = tensor.insert %x into %loose[%n] : tensor<?xf32>
        %got = tensor.extract %loose[%n] : tensor<?xf32>",
    );
    let ([_, v, n, x], ops, _) = parts(&module);
    let [loose, tight] = [0, 1].map(|at| Cast::of(ops[at]).unwrap());
    assert!(can_fold_into_consumer(loose) && !can_fold_into_producer(loose));
    assert!(can_fold_into_producer(tight) && !can_fold_into_consumer(tight));
    let (operands, types) = folded(ops[2]);
    assert_eq!((&operands[..], &types[..]), (&[x, v, n][..], &[v.ty()][..]));
    assert!(has_foldable_operand(ops[3]) && fold_operands(ops[3]));
    assert!(ops[3].operand(0) == v && !has_foldable_operand(ops[3]) && !fold_operands(ops[3]));
}

#[test]
fn only_static_unit_dimensions_can_be_dropped() {
    let module = function("");
    let ([a, _, n, _], _, b) = parts(&module);
    let sizes = [Size::Constant(1), Size::Constant(1), Size::Value(n)];
    let slice_type = |dropped: [bool; 3]| rank::slice_type(a.ty(), &sizes, &dropped);
    assert_eq!(slice_type([false, true, false]), Some(ty(&module, "1x?xf32, \"e\"")));
    assert_eq!(slice_type([false, false, true]), None);

    assert_eq!(rank::extract_reducing(b, a, ty(&module, "1x?xf32")), None);
    assert_eq!(parts(&module).1.len(), 1);
    let reduced = rank::extract_reducing(b, a, ty(&module, "4x?xf32, \"e\"")).unwrap();
    let restored = InsertSlice::defining(rank::insert_expanding(b, reduced, a).unwrap()).unwrap();
    assert!(restored.footprint().is_whole());
    assert_eq!(restored.window().dropped()[..], [false, true, false]);
    module.verify().unwrap();
}

#[test]
fn a_result_without_a_destination_gets_an_empty_one() {
    let module = function(
        "%filled = linalg.fill ins(%x : f32) outs(%v : tensor<6xf32>) -> tensor<6xf32>
        %slice = tensor.extract_slice %v[0] [%n] [1] : tensor<6xf32> to tensor<?xf32>
        %joined = tensor.concat dim(0) %slice, %v : (tensor<?xf32>, tensor<6xf32>) -> tensor<?xf32>
        %opaque = builtin.unrealized_conversion_cast to tensor<?xf32>",
    );
    let ([_, v, n, _], ops, _) = parts(&module);
    let all = |at: usize| destination::get_or_create_all(Builder::before(ops[at]), ops[at]);
    assert_eq!(all(0).unwrap()[..], [v]);
    let empty = Empty::defining(all(2).unwrap()[0]).unwrap();
    assert!(Expr::from(empty.sizes()[0]).same_as(&(Expr::from(n) + 6)));
    assert_eq!(all(3), None);
    module.verify().unwrap();
}
