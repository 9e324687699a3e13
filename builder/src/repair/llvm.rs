//! Turns LLVM IR into PTX, through the C interface of the compiler's own LLVM library.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::{env, slice};

use fs_err as fs;
use libloading::Library;

use crate::rustc::{self, TARGET};
use crate::{Arch, Error, Result};

type Handle = *mut c_void;

/// Declares the functions in use, and `Llvm::load`, which finds them.
macro_rules! functions {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        struct Llvm {
            $($name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
            _library: Library,
        }

        impl Llvm {
            fn load(path: &Path) -> Result<Self, libloading::Error> {
                // SAFETY: LLVM's initializers have no preconditions, the signatures are those of
                // its stable C interface, and the pointers are kept beside the library.
                unsafe {
                    let library = Library::new(path)?;
                    Ok(Self {
                        $($name: *library.get(concat!("LLVM", stringify!($name)).as_bytes())?,)*
                        _library: library,
                    })
                }
            }
        }
    };
}

functions! {
    InitializeNVPTXTargetInfo();
    InitializeNVPTXTarget();
    InitializeNVPTXTargetMC();
    InitializeNVPTXAsmPrinter();
    ContextCreate() -> Handle;
    ContextDispose(Handle);
    CreateMemoryBufferWithMemoryRangeCopy(*const u8, usize, *const c_char) -> Handle;
    GetBufferStart(Handle) -> *const u8;
    GetBufferSize(Handle) -> usize;
    DisposeMemoryBuffer(Handle);
    DisposeMessage(*mut c_char);
    ParseIRInContext(Handle, Handle, *mut Handle, *mut *mut c_char) -> c_int;
    LinkModules2(Handle, Handle) -> c_int;
    GetNamedFunction(Handle, *const c_char) -> Handle;
    SetLinkage(Handle, c_int);
    CreatePassBuilderOptions() -> Handle;
    DisposePassBuilderOptions(Handle);
    RunPasses(Handle, *const c_char, Handle, Handle) -> Handle;
    GetTargetFromTriple(*const c_char, *mut Handle, *mut *mut c_char) -> c_int;
    CreateTargetMachine(Handle, *const c_char, *const c_char, *const c_char, c_int, c_int, c_int) -> Handle;
    DisposeTargetMachine(Handle);
    TargetMachineEmitToMemoryBuffer(Handle, Handle, c_int, *mut *mut c_char, *mut Handle) -> c_int;
}

const INTERNAL_LINKAGE: c_int = 8;
const AGGRESSIVE_OPTIMIZATION: c_int = 3;
const DEFAULT_MODEL: c_int = 0;
const ASSEMBLY_FILE: c_int = 0;

/// Links `routines`, which exports `names`, into `module`, and generates PTX for what is in use.
pub(super) fn link_and_generate(
    module: &str,
    routines: &str,
    names: &[String],
    arch: Arch,
) -> Result<String> {
    let llvm = llvm()?;
    let context = llvm.context();
    let (module, routines) = (llvm.parse(&context, module)?, llvm.parse(&context, routines)?);
    let machine = llvm.target_machine(arch)?;
    // SAFETY: the context owns both modules and outlives their uses. Linking consumes `routines`,
    // after which `module` has each of `names`.
    unsafe {
        if (llvm.LinkModules2)(module, routines) != 0 {
            return Err(failure("the routines do not link with the module".into()));
        }
        for name in names {
            let function = (llvm.GetNamedFunction)(module, c_string(name).as_ptr());
            (llvm.SetLinkage)(function, INTERNAL_LINKAGE);
        }
        let options = Owned((llvm.CreatePassBuilderOptions)(), llvm.DisposePassBuilderOptions);
        if !(llvm.RunPasses)(module, c"globaldce".as_ptr(), machine.0, options.0).is_null() {
            return Err(failure("it has no pass globaldce".into()));
        }
        let mut ptx = null_mut();
        llvm.check(|message| {
            let emit = llvm.TargetMachineEmitToMemoryBuffer;
            emit(machine.0, module, ASSEMBLY_FILE, message, &mut ptx)
        })?;
        let ptx = Owned(ptx, llvm.DisposeMemoryBuffer);
        let bytes =
            slice::from_raw_parts((llvm.GetBufferStart)(ptx.0), (llvm.GetBufferSize)(ptx.0));
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}

/// The library, loaded once and never unloaded: inside rustc, it is the one that rustc is using.
fn llvm() -> Result<&'static Llvm> {
    static LLVM: OnceLock<Result<Llvm, String>> = OnceLock::new();
    let loaded = LLVM.get_or_init(|| Llvm::open().map_err(|error| error.to_string()));
    loaded.as_ref().map_err(|reason| Error::NoSharedLlvm(reason.clone()))
}

impl Llvm {
    fn open() -> Result<Self, Box<dyn std::error::Error>> {
        let directory = Path::new(&rustc::print("sysroot")?).join("lib");
        let prefix = format!("libLLVM{}.", env::consts::DLL_SUFFIX);
        let file = (fs::read_dir(&directory)?.flatten())
            .find(|file| file.file_name().to_string_lossy().starts_with(&prefix))
            .ok_or_else(|| format!("{} has no {prefix}*", directory.display()))?;
        let llvm = Self::load(&file.path())?;
        // SAFETY: these may be called again, and no other thread has `llvm` yet.
        unsafe {
            (llvm.InitializeNVPTXTargetInfo)();
            (llvm.InitializeNVPTXTarget)();
            (llvm.InitializeNVPTXTargetMC)();
            (llvm.InitializeNVPTXAsmPrinter)();
        }
        Ok(llvm)
    }

    fn context(&self) -> Owned {
        // SAFETY: no preconditions.
        Owned(unsafe { (self.ContextCreate)() }, self.ContextDispose)
    }

    /// A module, which `context` owns.
    fn parse(&self, context: &Owned, ir: &str) -> Result<Handle> {
        let mut module = null_mut();
        // SAFETY: the buffer is a copy of `ir`, and the parser consumes it.
        self.check(|message| unsafe {
            let text =
                (self.CreateMemoryBufferWithMemoryRangeCopy)(ir.as_ptr(), ir.len(), c"".as_ptr());
            (self.ParseIRInContext)(context.0, text, &mut module, message)
        })?;
        Ok(module)
    }

    fn target_machine(&self, arch: Arch) -> Result<Owned> {
        let [triple, cpu, features] =
            [TARGET, arch.name(), &format!("+{}", arch.ptx_feature())].map(c_string);
        let mut target = null_mut();
        // SAFETY: the strings outlive both calls, and `target` is set if the first succeeds.
        let machine = unsafe {
            self.check(|message| {
                (self.GetTargetFromTriple)(triple.as_ptr(), &mut target, message)
            })?;
            (self.CreateTargetMachine)(
                target,
                triple.as_ptr(),
                cpu.as_ptr(),
                features.as_ptr(),
                AGGRESSIVE_OPTIMIZATION,
                DEFAULT_MODEL,
                DEFAULT_MODEL,
            )
        };
        Ok(Owned(machine, self.DisposeTargetMachine))
    }

    /// Runs a call that fails by returning non-zero and setting a message.
    fn check(&self, call: impl FnOnce(*mut *mut c_char) -> c_int) -> Result<()> {
        let mut message = null_mut();
        if call(&mut message) == 0 {
            return Ok(());
        }
        // SAFETY: the failed call has set `message` to a string that is ours to free.
        unsafe {
            let output = CStr::from_ptr(message).to_string_lossy().into_owned();
            (self.DisposeMessage)(message);
            Err(failure(output))
        }
    }
}

/// An object, and the function that frees it.
struct Owned(Handle, unsafe extern "C" fn(Handle));

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the object is freed only here.
        unsafe { (self.1)(self.0) }
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("a name has no NUL")
}

fn failure(output: String) -> Error {
    Error::Tool { tool: "LLVM".into(), output }
}
