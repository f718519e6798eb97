//! Running the `apply` of a pattern that matched.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::{Refusal, Selector};
use crate::mir::{Flags, Inst, Opcode, Operand, Reg};
use crate::rule::Value;
use crate::rule::selection::{Input, Instruction, Node, Recipe};

/// The most readers that a value may have for `Gives` to move its definition.
const MAX_MOVED_USES: u32 = 32;

/// A pattern that matched, with all that its `apply` reads.
pub(super) struct Application<'a> {
    pub(super) recipe: &'a Recipe,
    /// Where its inputs and its choices of form start among the selector's.
    pub(super) first_input: usize,
    pub(super) first_choice: usize,
    /// The instruction that it matched.
    pub(super) matched: Inst,
}

type Named = SmallVec<[Operand; 4]>;

impl Selector<'_> {
    /// Emits the instructions of `application`, so that they define `results`.
    #[inline(always)]
    pub(super) fn apply(&mut self, application: &Application<'_>, results: &[Reg]) -> Result<(), Refusal> {
        let mark = self.operands.len();
        self.run(application, &application.recipe.body, &mut Named::new(), results)?;
        for (index, &result) in results.iter().enumerate() {
            let value = self.register_at(mark + index)?;
            self.assign(result, value)?;
        }
        self.operands.truncate(mark);
        Ok(())
    }

    /// Emits the instructions of `application`, and gives their one result: `preferred`, where that can be.
    pub(super) fn apply_for_value(
        &mut self,
        application: &Application<'_>,
        preferred: Reg,
    ) -> Result<Reg, Refusal> {
        let mark = self.operands.len();
        self.run(application, &application.recipe.body, &mut Named::new(), &[preferred])?;
        let (value, class) = (self.register_at(mark)?, self.class_of(preferred)?);
        self.operands.truncate(mark);
        self.convert(value, class, Some(preferred))
    }

    #[inline(always)]
    fn register_at(&self, index: usize) -> Result<Reg, Refusal> {
        let reg = self.operands.get(index).and_then(|operand| operand.reg());
        reg.ok_or_else(|| Refusal::new("a pattern gave no register where one is needed"))
    }

    /// Runs `node`, which gives one register, and takes that off the stack.
    fn run_for_register(
        &mut self,
        app: &Application<'_>,
        node: &Node,
        named: &mut Named,
    ) -> Result<Reg, Refusal> {
        let mark = self.operands.len();
        self.run(app, node, named, &[])?;
        let reg = self.register_at(mark)?;
        self.operands.truncate(mark);
        Ok(reg)
    }

    #[inline(always)]
    fn push_input(&mut self, app: &Application<'_>, input: usize) -> Result<(), Refusal> {
        match &self.matches.inputs[app.first_input + input] {
            Input::Operand(operand) => self.operands.extend_from_slice(std::slice::from_ref(operand)),
            &other => {
                let operand = self.computed_operand(other)?;
                self.operands.push(operand);
            }
        }
        Ok(())
    }

    #[cold]
    fn computed_operand(&mut self, input: Input) -> Result<Operand, Refusal> {
        match input {
            Input::Computed(index) if let Value::Bits(bits) = &self.matches.computed[index as usize] => {
                Ok(Operand::Int(self.f.intern_bits(bits)))
            }
            Input::Computed(index) if let Value::Mask(lanes) = &self.matches.computed[index as usize] => {
                Ok(Operand::Mask(self.f.intern_mask(lanes)))
            }
            _ => Err(Refusal::new("a pattern reads a missing result")),
        }
    }

    #[inline(always)]
    fn run_each(&mut self, app: &Application<'_>, nodes: &[Node], named: &mut Named) -> Result<(), Refusal> {
        for node in nodes {
            // Most are inputs, which are not worth a call.
            match node {
                &Node::Input(input) => self.push_input(app, input)?,
                Node::Access(inputs)
                    if let [only] = inputs[..]
                        && let Some(inst) = self.matches.inputs[app.first_input + only].inst(self.f) =>
                {
                    self.access(inst)?
                }
                _ => self.run_other(app, node, named, &[])?,
            }
        }
        Ok(())
    }

    /// Pushes the operands that `node` gives. Where it can, it makes them in the registers `into`.
    #[inline(always)]
    fn run(
        &mut self,
        app: &Application<'_>,
        node: &Node,
        named: &mut Named,
        into: &[Reg],
    ) -> Result<(), Refusal> {
        match node {
            Node::Instruction(call) => self.run_instruction(app, call, named, into.first().copied()),
            _ => self.run_other(app, node, named, into),
        }
    }

    #[inline(never)]
    fn run_instruction(
        &mut self,
        app: &Application<'_>,
        call: &Instruction,
        named: &mut Named,
        into: Option<Reg>,
    ) -> Result<(), Refusal> {
        let mark = self.mark();
        self.run_each(app, &call.args, named)?;
        let choice = self.matches.choices[app.first_choice + call.site];
        if choice.swapped {
            self.operands.swap(mark.operands, mark.operands + 1);
        }
        let inherited = Flags::FAST_MATH | Flags::NSW | Flags::NUW | Flags::UNPREDICTABLE;
        let flags = if call.inherits_flags { self.f.flags(app.matched) & inherited } else { Flags::empty() };
        self.build(&self.set.forms[choice.form as usize], mark, true, flags, into)
    }

    #[inline(never)]
    fn run_other(
        &mut self,
        app: &Application<'_>,
        node: &Node,
        named: &mut Named,
        into: &[Reg],
    ) -> Result<(), Refusal> {
        let mark = self.mark();
        let operand = match node {
            Node::Input(input) => return self.push_input(app, *input),
            Node::Number(value) => Operand::Imm(*value),
            Node::Named(index) => *named.get(*index).ok_or_else(|| Refusal::new("a `Let` was skipped"))?,
            Node::Instruction(call) => return self.run_instruction(app, call, named, into.first().copied()),
            Node::Native(native, args) => {
                self.run_each(app, args, named)?;
                let args = SmallVec::<[Operand; 6]>::from_slice(&self.operands[mark.operands..]);
                self.operands.truncate(mark.operands);
                return self.call_native(*native, &args);
            }
            Node::Matcher(matcher, input) => {
                let value = self.matches.inputs[app.first_input + input].reg();
                let inner = value.and_then(|value| self.find_for_matcher(*matcher, value));
                let (name, callee) = self.set.matchers.get_index(*matcher).expect("loading checked the name");
                let inner =
                    inner.ok_or_else(|| Refusal::new(format!("no pattern that defines `{name}` matches")))?;
                self.depth += 1;
                self.run(&inner, &inner.recipe.body, &mut Named::new(), &[])?;
                self.depth -= 1;
                self.operands.truncate(mark.operands + callee.yields.len());
                return Ok(());
            }
            Node::Access(inputs) => {
                for (index, input) in inputs.iter().enumerate() {
                    match self.matches.inputs[app.first_input + input].inst(self.f) {
                        Some(first) if index == 0 => self.access(first)?,
                        other => {
                            self.accesses.extend_from_slice(other.map_or(&[], |other| self.f.accesses(other)))
                        }
                    }
                }
                return Ok(());
            }
            Node::Let { first, count, value } => {
                self.run(app, value, named, &[])?;
                named.resize(*first, Operand::Imm(0));
                named.extend(self.operands[mark.operands..].iter().copied().take(*count));
                return Ok(());
            }
            Node::Pick(index, inner) => {
                self.run(app, inner, named, if *index == 0 { into } else { &[] })?;
                let picked = self.register_at(mark.operands + index)?;
                self.operands.truncate(mark.operands);
                picked.into()
            }
            Node::Sequence(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.operands.truncate(mark.operands);
                    self.run(app, item, named, if index + 1 == items.len() { into } else { &[] })?;
                }
                return Ok(());
            }
            Node::Tuple(items) => {
                for (index, item) in items.iter().enumerate() {
                    match into.get(index) {
                        Some(&unread) if index > 0 && self.f.use_count(unread) == 0 => {
                            self.operands.push(unread.into())
                        }
                        result => self.run(app, item, named, result.copied().as_slice())?,
                    }
                }
                return Ok(());
            }
            Node::In(class, value) => {
                let value = self.run_for_register(app, value, named)?;
                self.place(value, *class)?.into()
            }
            Node::Undefined(class) => self.undefined(*class).into(),
            Node::Get(name) => self.get(*name)?.into(),
            Node::Set(name, value) => {
                let value = self.run_for_register(app, value, named)?;
                return self.set(*name, value);
            }
            Node::Gives(input, value) => {
                let value = self.run_for_register(app, value, named)?;
                if let Some(matched) = self.matches.inputs[app.first_input + input].reg() {
                    self.take_over(matched, value, app.matched)?;
                }
                value.into()
            }
            Node::Else => {
                self.not_taken().ok_or_else(|| Refusal::new("it falls off the end of the function"))?
            }
        };
        self.operands.push(operand);
        Ok(())
    }

    /// Lets `new`, which was just made, stand for the equal `old` if that is not read before here.
    #[inline(never)]
    fn take_over(&mut self, old: Reg, new: Reg, matched: Inst) -> Result<(), Refusal> {
        let (f, block) = (&*self.f, self.f.block_of(self.root));
        let dies_with_root = |inst| f.result_regs(inst).all(|reg| f.users(reg).all(|user| user == self.root));
        let is_earlier = |user| {
            (user != matched || !dies_with_root(user))
                && f.block_of(user) == block
                && !f.opcode(user).is_phi()
                && f.precedes(user, self.root)
        };
        if self.readers_are_selected
            && f.def(old).is_some_and(|def| f.block_of(def) == block && def.index() < self.first_new)
            && f.use_count(old) <= MAX_MOVED_USES
            && !f.users(old).any(is_earlier)
        {
            let class = self.class_of(old)?;
            let new = self.convert(new, class, None)?;
            self.f.replace_uses(old, new);
            self.renamed.push((old, new));
        }
        Ok(())
    }

    /// The block that control reaches when the root, a conditional branch, is not taken.
    #[inline(never)]
    fn not_taken(&self) -> Option<Operand> {
        let later = std::iter::successors(self.f.next_inst(self.root), |&inst| self.f.next_inst(inst));
        let mut jumps =
            later.filter(|&inst| self.f.opcode(inst) != Opcode::DBG_VALUE).flat_map(|i| self.f.args(i));
        let stated = jumps.find_map(|operand| operand.block());
        stated.or_else(|| self.f.next_block(self.f.block_of(self.root))).map(Operand::Block)
    }
}
