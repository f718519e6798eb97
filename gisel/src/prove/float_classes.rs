//! The analysis of floating-point classes, against the semantics on every half and every pair of halves.
//! There are too many pairs to run, so the solver is asked for one that breaks it.

use super::agreement::solver;
use super::cache::Cache;
use super::formula::{Role, Term, Terms};
use super::satisfy::{Oracle, Satisfiable};
use crate::analysis::FpClasses;
use crate::mir::{Flags, Llt, Machine};
use crate::semantics::{Arg, Arithmetic, Domain, Encoding, Lane, Operation, Value, evaluate};

#[test]
fn no_arguments_give_a_result_outside_its_classes() {
    let (solver, cache) = (solver(), Cache::default());
    let oracle = Oracle { solver: &solver, cache: &cache, seconds: 60.0, products_left: &usize::MAX.into() };
    let all_flags = [Flags::empty(), Flags::NSZ, Flags::NNAN | Flags::NINF, Flags::ARCP];
    for (opcode, result, args) in FpClasses::tracked_instructions() {
        let t = &Terms::default();
        let is_in = |x: &Term, classes: FpClasses| {
            Encoding::of_width(t.width(x)).unwrap().is_in_class(t, x, &t.int(10, classes.bits().into()))
        };
        let unknown = |&ty: &Llt| Value::splat(t, ty, &t.unknown(Role::Input, ty.width()));
        let values: Vec<Value<Terms>> = args.iter().map(unknown).collect();
        let inputs: Vec<_> = values.iter().map(Arg::Value).collect();
        let mut escapes = Vec::new();
        for flags in all_flags {
            let operation = Operation { opcode, flags, results: &[result], machine: &Machine::default() };
            let Lane { bits, poison, .. } =
                evaluate(t, operation, &inputs).unwrap().results[0].lanes[0].clone();
            let transfer = FpClasses::transfer(opcode, flags, result, &args);
            for (a, b) in FpClasses::all().iter().flat_map(|a| FpClasses::all().iter().map(move |b| (a, b))) {
                let given =
                    values.iter().zip([a, b]).map(|(value, class)| is_in(&value.lanes[0].bits, class));
                escapes.push(t.all(given.chain([t.not(&poison), t.not(&is_in(&bits, transfer([a, b])))])));
            }
        }
        match oracle.satisfy(t, t.any(escapes)) {
            Satisfiable::No => {}
            Satisfiable::Unknown => panic!("the solver gave up on {opcode}"),
            Satisfiable::Yes(model) => panic!("{opcode} escapes at {model:x?}"),
        }
    }
}
