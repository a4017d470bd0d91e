//! Runs functions, regions and blocks. What each op does is in `ops`.

use std::rc::Rc;

use kerf_ir::Position;
use rustc_hash::FxHashMap;

use crate::arguments::expect_no_overlap;
use crate::data::{Allocation, Budget, Data, Extents, Scalar, Values};
use crate::fault::{Cause, Fault, Result};
use crate::ops::{self, Action, ParallelInsert};
use crate::program::{Block, Instruction, Program, Region};
use crate::scalar::ErrorBounds;
use crate::stack::StackTensors;

/// The choices in a run that leave a valid program's results alone.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mode {
    /// Work out how far each float may move under a correct compiler.
    pub tracks_error_bounds: bool,
    /// Round a sum of half floats once, as compiled code does, and not after each term.
    pub widens_half_sums: bool,
    /// Run parallel loops backwards.
    pub runs_backwards: bool,
    /// Note the blocks and branches in the program's trace.
    pub is_traced: bool,
}

pub(crate) struct Machine<'p, 'm> {
    program: &'p Program<'m>,
    pub budget: &'p Budget,
    pub mode: Mode,
    /// The values of the running function.
    slots: Vec<Data>,
    /// The number of calls in progress.
    pub depth: usize,
    stack_tensors: StackTensors,
    /// The iteration of the innermost `linalg` op.
    pub point: Extents,
    /// The number of terms in the innermost reduction.
    pub terms: f64,
    /// What the current `scf.forall.in_parallel` has asked for.
    pub inserts: Vec<ParallelInsert>,
    pub globals: FxHashMap<usize, Data>,
    /// What `memref.alloc` gave, and where.
    pub heap: Vec<(Rc<Allocation>, Option<Position>)>,
    /// A buffer that several arguments share, if an op that they make ambiguous is to fail.
    pub shared: Option<Rc<Allocation>>,
}

enum Flow {
    Next,
    Leave(Values),
    Jump(usize, Values),
}

impl<'p, 'm> Machine<'p, 'm> {
    pub fn new(program: &'p Program<'m>, budget: &'p Budget, mode: Mode) -> Self {
        Self {
            program,
            budget,
            mode,
            slots: Vec::new(),
            depth: 0,
            stack_tensors: StackTensors::default(),
            point: Extents::new(),
            terms: 1.0,
            inserts: Vec::new(),
            globals: FxHashMap::default(),
            heap: Vec::new(),
            shared: None,
        }
    }

    pub fn error_bound(&self) -> ErrorBounds {
        if self.mode.tracks_error_bounds {
            ErrorBounds::Tracked { terms: self.terms }
        } else {
            ErrorBounds::Ignored
        }
    }

    pub fn call(&mut self, function: usize, arguments: Values) -> Result<Values> {
        let limit = self.budget.limits.depth;
        if self.depth >= limit {
            let message = format!("the call depth is over the limit of {limit} (--max-depth)");
            return Err(Fault::new(Cause::Limit, message));
        }
        let body = self.program.body(function)?;
        let _frame = self.budget.charge(body.slots as u64, size_of::<Data>())?;
        let caller = std::mem::replace(&mut self.slots, vec![Scalar::UNDEFINED.into(); body.slots]);
        self.depth += 1;
        let results = self.run(&body.region, arguments);
        let results = results.and_then(|it| self.stack_tensors.leave(self.depth, &it).map(|()| it));
        self.depth -= 1;
        self.slots = caller;
        results
    }

    /// Runs a region, and gives the operands of the terminator that leaves it.
    pub fn run(&mut self, region: &Region<'m>, arguments: Values) -> Result<Values> {
        stacker::maybe_grow(256 << 10, 8 << 20, || {
            let mut flow = Flow::Jump(0, arguments);
            loop {
                flow = match flow {
                    Flow::Jump(next, arguments) if next < region.len() => {
                        self.run_block(&region[next], arguments)?
                    }
                    Flow::Leave(values) => return Ok(values),
                    _ => return Ok(Values::new()),
                };
            }
        })
    }

    fn run_block(&mut self, block: &Block<'m>, arguments: Values) -> Result<Flow> {
        if self.mode.is_traced {
            self.program.trace.borrow_mut().entered.insert(block.source);
        }
        self.budget.step(block.instructions.len() as u64)?;
        self.assign(&block.arguments, arguments);
        for (done, instruction) in block.instructions.iter().enumerate() {
            let guard = instruction.guard.as_deref().filter(|_| self.mode.is_traced);
            let trace = &self.program.trace;
            let decision =
                guard.and_then(|it| trace.borrow_mut().approach(instruction, it, &self.slots));
            let condition = guard.and_then(|guard| guard.condition(&self.slots));
            match self.execute(instruction) {
                Ok(Flow::Next) => {
                    if let Some(holds) = condition.filter(|_| !instruction.regions.is_empty()) {
                        let results = instruction.results.iter().map(|&slot| &self.slots[slot]);
                        self.program.trace.borrow_mut().add_results(instruction.op, holds, results);
                    }
                }
                Ok(flow) => return Ok(flow),
                Err(mut fault) => {
                    if let Some(it) = decision.filter(|_| instruction.op.is("cf.assert")) {
                        fault = fault.hint(it.found, it.wanted).after(it.comparison);
                    }
                    return Err(fault.after(done).at(instruction.op));
                }
            }
        }
        Ok(Flow::Next)
    }

    #[inline]
    fn execute(&mut self, instruction: &Instruction<'m>) -> Result<Flow> {
        let action = match instruction.action.get() {
            Some(action) => action,
            None => {
                let action = ops::decode(instruction.op, self.program)?;
                instruction.action.get_or_init(|| action)
            }
        };
        match action {
            Action::Scalar(op) => {
                let mut operands = [Scalar::new(0); 3];
                for (operand, &slot) in operands.iter_mut().zip(&instruction.operands) {
                    *operand = self.slots[slot].scalar()?;
                }
                self.slots[instruction.results[0]] = op.apply(operands, self.error_bound())?.into();
            }
            Action::General(run) => {
                let operands = self.take_operands(instruction);
                if let Some(shared) = &self.shared {
                    expect_no_overlap(instruction.op, &operands, shared)?;
                }
                let viewed = operands.first().filter(|_| instruction.is_tensor_view);
                let stack_depth = viewed.and_then(|source| self.stack_tensors.owner(source));
                let results = run(self, instruction, operands)?;
                if let Some(depth) = stack_depth {
                    self.stack_tensors.add(&results[0], depth);
                }
                self.finish(instruction, results)?;
            }
            Action::Leave => return Ok(Flow::Leave(self.take_operands(instruction))),
            Action::Branch(choose) => {
                let (block, arguments) = choose(&self.take_operands(instruction))?;
                return Ok(Flow::Jump(block, arguments));
            }
        }
        Ok(Flow::Next)
    }

    fn take_operands(&mut self, instruction: &Instruction<'m>) -> Values {
        let mut operands = Values::new();
        for &slot in &instruction.operands {
            operands.push(self.slots[slot].clone());
        }
        if instruction.regions.is_empty() {
            self.drop_dead(instruction);
        }
        operands
    }

    /// Stores the results, which must be as their types say. That is all there is to a cast.
    fn finish(&mut self, instruction: &Instruction<'m>, results: Values) -> Result<()> {
        for (number, promise) in &instruction.shaped {
            promise.check(&results[*number]).map_err(|mut fault| {
                let ty = instruction.op.result(*number).ty();
                fault.0.message = format!("the result is not a `{ty}`: {}", fault.0.message);
                fault.after(usize::MAX)
            })?;
        }
        self.drop_dead(instruction);
        self.assign(&instruction.results, results);
        Ok(())
    }

    fn drop_dead(&mut self, instruction: &Instruction<'m>) {
        for &slot in &instruction.last_uses {
            self.slots[slot] = Scalar::UNDEFINED.into();
        }
    }

    fn assign(&mut self, slots: &[usize], values: Values) {
        for (&slot, value) in slots.iter().zip(values) {
            self.slots[slot] = value;
        }
    }
}
