//! Instructions, operands and types.

use cranelift_entity::EntityRef;

use super::Printer;
use crate::mir::{
    Arity, Constraint, Inst, Kind, Llt, Opcode, Operand, Predicate, Referent, Reg, RegMode, Slot, Spelling,
    Symbol,
};
use crate::text::syntax::{OTHER_FORMAT, REG_FLAGS};
use crate::text::{cursor, float};

impl Printer<'_> {
    pub(super) fn inst(&mut self, inst: Inst) {
        let f = self.f;
        let info = f.opcode(inst).info();
        // As in LLVM, an argument shows its type unless an earlier operand must have the same.
        let mut shown = 0u8;
        let mut is_first_of_type = |slot: Slot| match slot {
            Slot::Reg(index) if info.arity == Arity::Fixed => {
                let before = shown;
                shown |= 1 << index;
                shown != before
            }
            _ => true,
        };
        for (index, &result) in f.results(inst).iter().enumerate() {
            if index > 0 {
                self.put(", ");
            }
            is_first_of_type(info.def_slot(index));
            self.operand(result, true, true);
        }
        if !f.results(inst).is_empty() {
            self.put(" = ");
        }
        for keyword in f.flags(inst).keywords() {
            self.put(keyword).put(" ");
        }
        self.put(self.opcode_name(inst));
        let mut is_first = true;
        let mut separate = |this: &mut Self| {
            if std::mem::take(&mut is_first) {
                this.put(" ")
            } else {
                this.put(", ")
            };
        };
        for (index, &arg) in f.args(inst).iter().enumerate() {
            separate(self);
            self.operand(arg, false, is_first_of_type(info.use_slot(index)));
        }
        for (keyword, text) in [("", f.annotations(inst)), ("debug-location ", f.debug_location(inst))] {
            if text != crate::mir::Text::EMPTY {
                separate(self);
                self.put(keyword).put(f.text(text));
            }
        }
        for (index, access) in f.accesses(inst).iter().enumerate() {
            self.put(if index == 0 { " :: " } else { ", " }).access(inst, access);
        }
    }

    /// Undoes what the reader does to opcodes on spelt scalars.
    #[inline]
    fn opcode_name(&self, inst: Inst) -> &'static str {
        let opcode = self.f.opcode(inst);
        if self.spellings.is_empty() || self.is_selected {
            return opcode.name();
        }
        match *self.f.operands(inst) {
            [Operand::Reg(to, _), Operand::Reg(from, _)] if opcode == Opcode::COPY => {
                let (to, from) = (self.spelling(to), self.spelling(from));
                if to == from || to == Spelling::Bits || from == Spelling::Bits {
                    "COPY"
                } else {
                    "G_BITCAST"
                }
            }
            _ => opcode.name().trim_end_matches(OTHER_FORMAT),
        }
    }

    /// How the text spelt the type of `reg`. A new register takes after an old one that must have the
    /// same type, or else after what its opcode computes.
    #[inline]
    pub(super) fn spelling(&self, reg: Reg) -> Spelling {
        let stated = |reg: Reg| self.spellings.get(reg.index()).copied().unwrap_or_default();
        if self.spellings.is_empty() || reg.index() < self.regs.read {
            return stated(reg);
        }
        let Some(def) = self.f.def(reg) else { return Spelling::Bits };
        let info = self.f.opcode(def).info();
        let slot =
            info.def_slot(self.f.result_regs(def).take(2).position(|result| result == reg).unwrap_or(0));
        match slot {
            Slot::Reg(index) if info.kinds[usize::from(index)] == Kind::Float => Spelling::Float,
            Slot::Reg(index) if matches!(info.kinds[usize::from(index)], Kind::Any | Kind::Vector) => {
                let same_element = |&arg: &Reg| self.f.ty(arg).element() == self.f.ty(reg).element();
                let mut models = self.f.arg_regs(def).take(4).filter(same_element).map(stated);
                models.find(|&spelling| spelling != Spelling::Bits).unwrap_or(Spelling::Integer)
            }
            _ => Spelling::Integer,
        }
    }

    #[inline]
    pub(super) fn ty(&mut self, ty: Llt, spelling: Spelling) -> &mut Self {
        match (ty, spelling) {
            (Llt::P0, _) => self.put("p0"),
            (_, Spelling::Bits) if ty.is_scalar() => self.put("s").small(ty.width().into()),
            _ => self.rare_type(ty, spelling),
        }
    }

    #[inline(never)]
    fn rare_type(&mut self, ty: Llt, spelling: Spelling) -> &mut Self {
        if ty.is_vector() {
            self.put(if ty.is_scalable() { "<vscale x " } else { "<" }).number(ty.lanes()).put(" x ");
        }
        match ty.address_space() {
            Some(space) => self.put("p").number(space),
            None => self.put(["s", "i", "f", "bf", "ppcf"][spelling as usize]).number(ty.width()),
        };
        if ty.is_vector() { self.put(">") } else { self }
    }

    #[inline]
    fn keywords(&mut self, mode: RegMode) {
        let mut flags = mode.flags;
        for (keyword, flag) in REG_FLAGS {
            if flags.is_empty() {
                break;
            }
            if flags.contains(flag) {
                flags.remove(flag);
                self.put(keyword).put(" ");
            }
        }
    }

    #[inline]
    fn register(&mut self, reg: Reg, mode: RegMode, is_result: bool, shows_type: bool) {
        let f = self.f;
        self.keywords(mode);
        self.reg_name(reg);
        if let Some(sub) = mode.sub {
            self.put(".").put(sub.as_str());
        }
        let declares = is_result || mode.flags.contains(crate::mir::RegFlags::DEF) || f.def(reg).is_none();
        let constraint = f.constraint(reg);
        if declares {
            match constraint {
                Constraint::None => self.put(":_"),
                Constraint::Bank(name) | Constraint::Class(name) => self.put(":").put(name.as_str()),
            };
        }
        let is_done = self.is_selected && matches!(constraint, Constraint::Class(_));
        if let Some(tied) = mode.tied {
            self.put("(tied-def ").number(tied).put(")");
        } else if (shows_type || declares) && !is_done && f.ty(reg) != Llt::UNTYPED {
            let spelling = self.spelling(reg);
            self.put("(").ty(f.ty(reg), spelling).put(")");
        }
    }

    #[inline]
    fn operand(&mut self, operand: Operand, is_result: bool, shows_type: bool) {
        let f = self.f;
        match operand {
            Operand::Reg(reg, mode) => {
                self.register(reg, mode, is_result, shows_type);
                self
            }
            Operand::Phys(name, mode) => {
                self.keywords(mode);
                self.put("$").put(name.as_str());
                match mode.tied {
                    Some(tied) => self.put("(tied-def ").number(tied).put(")"),
                    None => self,
                }
            }
            Operand::Imm(value @ 0..) => self.small(value as u64),
            Operand::Imm(value) => self.number(value),
            Operand::Int(literal) => {
                self.put("i").small(literal.width().into()).put(" ");
                match literal.to_i64() {
                    Some(value) if literal.width() == 1 => {
                        self.put(if value == 0 { "false" } else { "true" })
                    }
                    Some(value) => self.number(value),
                    None => self.put(&f.bits(literal).to_string()),
                }
            }
            Operand::Float(format, literal) => {
                self.put(&float::print(format, f.bits(literal).to_u128().unwrap_or_default()))
            }
            Operand::Predicate(predicate) => {
                let kind = if matches!(predicate, Predicate::Int(_)) { "intpred(" } else { "floatpred(" };
                self.put(kind).put(predicate.keyword()).put(")")
            }
            Operand::Block(block) => self.put("%").block_name(block),
            Operand::Symbol(_) => {
                f.symbol(operand).into_iter().for_each(|symbol| self.symbol(symbol));
                self
            }
            Operand::Mask(mask) => {
                for (index, lane) in f.mask(mask).iter().enumerate() {
                    self.put(if index == 0 { "shufflemask(" } else { ", " });
                    match *lane {
                        Some(lane) => self.number(lane),
                        None => self.put("undef"),
                    };
                }
                self.put(")")
            }
            Operand::Intrinsic(name) => self.put("intrinsic(@").put(name.as_str()).put(")"),
            Operand::SubRegIndex(name) => self.put("%subreg.").put(name.as_str()),
            Operand::Keyword(name) => self.put(name.as_str()),
            Operand::Opaque(text) => self.put(f.text(text)),
        };
    }

    fn symbol(&mut self, symbol: Symbol) {
        let f = self.f;
        if let Some(flags) = symbol.target_flags {
            self.put("target-flags(").put(flags.as_str()).put(") ");
        }
        match symbol.referent {
            Referent::Global(name) => self.put("@").put(name.as_str()),
            Referent::External(name) => self.put("&").put(name.as_str()),
            Referent::BlockAddress(text) => self.put("blockaddress(").put(text.as_str()).put(")"),
            Referent::Stack(index) => {
                let name =
                    f.header.frame.objects.get(index as usize).map_or("", |object| f.text(object.name));
                self.put("%stack.").number(index);
                if !name.is_empty() && cursor::is_word(name) { self.put(".").put(name) } else { self }
            }
            Referent::FixedStack(index) => self.put("%fixed-stack.").number(index),
            Referent::ConstantPool(index) => self.put("%const.").number(index),
            Referent::JumpTable(index) => self.put("%jump-table.").number(index),
        }
        .offset(symbol.offset);
    }

    #[inline]
    pub(super) fn offset(&mut self, offset: i64) {
        if offset != 0 {
            self.put(if offset < 0 { " - " } else { " + " }).number(offset.unsigned_abs());
        }
    }
}
