//! The snippets of the README and of these pages, as tests.

macro_rules! pages {
    ($($(#[$condition:meta])* $name:ident = $file:literal;)*) => {
        $(
            #[cfg(doctest)]
            $(#[$condition])*
            #[doc = include_str!($file)]
            mod $name {}
        )*

        #[test]
        fn every_page_with_a_snippet_is_listed() -> std::io::Result<()> {
            for file in std::fs::read_dir(".")? {
                let name = file?.file_name().display().to_string();
                if name.ends_with(".md") && std::fs::read_to_string(&name)?.contains("```rust") {
                    assert!([$($file),*].contains(&name.as_str()), "{name} is not tested");
                }
            }
            Ok(())
        }
    };
}

pages! {
    readme = "../README.md";
    gpu_attribute = "gpu-attribute.md";
    // Where there is no driver, `cargo xtask check-install` builds these.
    #[cfg(feature = "cuda")]
    interop = "interop.md";
    kernels = "kernels.md";
    names = "names.md";
    nvvm = "nvvm.md";
    plans = "plans.md";
    tasks = "tasks.md";
    toolbox = "toolbox.md";
}
