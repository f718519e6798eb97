//! The addresses of globals and thread-local variables, in position-independent code of the small model.

use gisel::mir::{
    Bits, Function, Global, Llt, MemAccess, MemFlags, ModuleInfo, Name, Opcode, Operand, Referent, Reg,
    Symbol, TlsModel,
};
use gisel::name;
use gisel::pass::select::{Refusal, Selector};

use super::address::{based, displaced};

fn global(module: &ModuleInfo, referent: Referent) -> Option<&Global> {
    if let Referent::Global(name) = referent { module.globals.get(&name) } else { None }
}

pub(super) fn is_thread_local(module: &ModuleInfo, referent: Referent) -> bool {
    global(module, referent).is_some_and(|global| global.tls.is_some())
}

/// Whether `referent` is at a distance from the code that the linker knows.
pub(super) fn is_near(module: &ModuleInfo, referent: Referent) -> bool {
    match referent {
        // A missing weak symbol is at address zero, which is not near.
        Referent::Global(_) => global(module, referent)
            .is_some_and(|global| global.is_dso_local && !global.is_extern_weak && global.tls.is_none()),
        Referent::External(_) | Referent::Stack(_) | Referent::FixedStack(_) => false,
        _ => true,
    }
}

/// Whether `table` is an array of `width`-bit integers whose entry `i` has just its low `i` bits set.
pub(super) fn is_low_mask_table(module: &ModuleInfo, table: Symbol, width: u32) -> bool {
    let elements = global(module, table.referent).and_then(|global| global.elements.as_ref());
    let is_mask = |(&entry, count)| Bits::from_i64(width, entry) == Bits::low_mask(width, width.min(count));
    table.offset == 0
        && elements.is_some_and(|(own, entries)| *own == width && entries.iter().zip(0..).all(is_mask))
}

/// The cheapest model that is right for `global`, or the cheaper one that it asks for.
fn tls_model(module: &ModuleInfo, global: &Global) -> Option<TlsModel> {
    let safe = match (module.is_pie, global.is_dso_local) {
        (false, false) => TlsModel::GeneralDynamic,
        (false, true) => TlsModel::LocalDynamic,
        (true, false) => TlsModel::InitialExec,
        (true, true) => TlsModel::LocalExec,
    };
    global.tls.map(|asked| asked.max(safe))
}

/// Emits the address of `symbol`.
pub(super) fn address(cx: &mut Selector<'_>, symbol: Symbol) -> Result<Reg, Refusal> {
    let (rip, none) = (Operand::phys(name!("rip")), Operand::no_reg());
    if is_near(cx.module(), symbol.referent) && displaced(symbol, 0).is_some() {
        let symbol = cx.function_mut().intern_symbol(symbol);
        return Ok(cx.emit(name!("LEA64r"), &based(rip, symbol), None)?[0]);
    }
    let relocated = |cx: &mut Selector<'_>, kind: Option<Name>| {
        cx.function_mut().intern_symbol(Symbol { offset: 0, target_flags: kind, ..symbol })
    };
    let lea = |cx: &mut Selector<'_>, base: Operand, kind| {
        let address = based(base, relocated(cx, kind));
        cx.emit(name!("LEA64r"), &address, None).map(|results| results[0])
    };
    let call = |cx: &mut Selector<'_>, pseudo, kind| {
        let address = based(none, relocated(cx, Some(kind)));
        cx.emit(name!("ADJCALLSTACKDOWN64"), &[], None)?;
        let result = cx.emit(pseudo, &address, None)?[0];
        cx.emit(name!("ADJCALLSTACKUP64"), &[], None).map(|_| result)
    };
    let start = match global(cx.module(), symbol.referent).and_then(|global| tls_model(cx.module(), global)) {
        None if is_near(cx.module(), symbol.referent) => lea(cx, rip, None)?,
        None => from_got(cx, symbol, name!("x86-gotpcrel"))?,
        Some(TlsModel::GeneralDynamic) => call(cx, name!("TLS_addr64"), name!("x86-tlsgd"))?,
        Some(TlsModel::LocalDynamic) => {
            let block = call(cx, name!("TLS_base_addr64"), name!("x86-tlsld"))?;
            lea(cx, block.into(), Some(name!("x86-dtpoff")))?
        }
        Some(TlsModel::InitialExec) => {
            let args = [thread_pointer(cx)?.into(), from_got(cx, symbol, name!("x86-gottpoff"))?.into()];
            cx.emit(name!("ADD64rr"), &args, None)?[0]
        }
        Some(TlsModel::LocalExec) => {
            let thread = thread_pointer(cx)?;
            lea(cx, thread.into(), Some(name!("x86-tpoff")))?
        }
    };
    if symbol.offset == 0 {
        return Ok(start);
    }
    let offset = cx.emit(name!("MOV64ri"), &[Operand::Imm(symbol.offset)], None)?[0];
    Ok(cx.emit(name!("ADD64rr"), &[start.into(), offset.into()], None)?[0])
}

/// Loads the entry of the global offset table that the relocation `kind` gives `symbol`.
fn from_got(cx: &mut Selector<'_>, symbol: Symbol, kind: Name) -> Result<Reg, Refusal> {
    let f = cx.function_mut();
    let access = MemAccess { base: f.add_text("got"), ..MemAccess::new(MemFlags::LOAD, Llt::S64, 8) };
    let entry = f.intern_symbol(Symbol { offset: 0, target_flags: Some(kind), ..symbol });
    Ok(cx.emit(name!("MOV64rm"), &based(Operand::phys(name!("rip")), entry), Some(access))?[0])
}

/// The variable whose address `llvm.threadlocal.address` gives as `pointer`.
#[inline]
pub(super) fn thread_variable(f: &Function, pointer: Reg) -> Option<Symbol> {
    match *f.args(f.def_by(pointer, Opcode::G_INTRINSIC)?) {
        [Operand::Intrinsic(name), Operand::Reg(variable, _)]
            if name == name!("llvm.threadlocal.address") =>
        {
            f.symbol(f.args(f.def_by(variable, Opcode::G_GLOBAL_VALUE)?)[0])
        }
        _ => None,
    }
}

/// The base and displacement that reach `bytes` into `variable` from the thread pointer, if its model has them.
pub(super) fn from_thread_pointer(
    cx: &mut Selector<'_>,
    variable: Symbol,
    bytes: i64,
) -> Result<Option<(Operand, Operand)>, Refusal> {
    let Some(place) = displaced(variable, bytes) else { return Ok(None) };
    Ok(match global(cx.module(), variable.referent).and_then(|global| tls_model(cx.module(), global)) {
        Some(TlsModel::InitialExec) => {
            Some((from_got(cx, variable, name!("x86-gottpoff"))?.into(), Operand::Imm(place.offset)))
        }
        Some(TlsModel::LocalExec) => {
            let place = Symbol { target_flags: Some(name!("x86-tpoff")), ..place };
            Some((Operand::no_reg(), cx.function_mut().intern_symbol(place)))
        }
        _ => None,
    })
}

/// The first word of the thread's control block is the block's own address.
pub(super) fn thread_pointer(cx: &mut Selector<'_>) -> Result<Reg, Refusal> {
    let mut address = based(Operand::no_reg(), Operand::Imm(0));
    address[4] = Operand::phys(name!("fs"));
    let access = MemAccess { address_space: 257, ..MemAccess::new(MemFlags::LOAD, Llt::S64, 8) };
    Ok(cx.emit(name!("MOV64rm"), &address, Some(access))?[0])
}

pub(super) fn global_address(cx: &mut Selector<'_>, args: &[Operand]) -> Result<(), Refusal> {
    let symbol = cx.function().symbol(args[0]).ok_or_else(|| Refusal::new("its operand is not a symbol"))?;
    address(cx, symbol).map(|address| cx.give(&[address.into()]))
}
