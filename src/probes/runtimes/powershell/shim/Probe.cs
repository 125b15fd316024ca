// The probe's functions; see exports.h. On Unix, strings are passed as UTF-8.
static unsafe class Probe
{
    // The bits of a function, as in core/filter.h.
    public const uint Leads = 4, Arguments = 8, Runs = 256;

    // As in trace/model.h.
    public enum Kind { Local, Global, Field, Item, Frame, Result }
    public enum Flags { Argument = 1, Seen = 2, InPlace = 4 }

    public struct Change
    {
        public Kind Kind;
        public Flags Flags;
        public uint Statement;
        public int IsSecret;
        public nint Holder, Key, Value;
        public long Owner, Identity;
    }

    const string Library = "tracetui";

    // The probe is preloaded, so its functions are among the program's own.
    public static void Connect() => NativeLibrary.SetDllImportResolver(typeof(Probe).Assembly,
        (name, _, _) => name == Library ? dlopen(null, 1) : IntPtr.Zero);

    [DllImport("libdl.so.2")]
    static extern IntPtr dlopen(string file, int mode);

    [DllImport(Library, EntryPoint = "tracetui_ps_attach")]
    public static extern IntPtr Attach();
    [DllImport(Library, EntryPoint = "tracetui_ps_started")]
    public static extern void Started(string runtime);
    [DllImport(Library, EntryPoint = "tracetui_ps_notice")]
    public static extern void Notice(string kind, string place);
    [DllImport(Library, EntryPoint = "tracetui_ps_charge")]
    public static extern void Charge();
    [DllImport(Library, EntryPoint = "tracetui_ps_name_thread")]
    public static extern void NameThread(string name);

    [DllImport(Library, EntryPoint = "tracetui_ps_define")]
    public static extern uint Define(string name, string alias, string module, string file,
        int line, bool own, string parameters);
    [DllImport(Library, EntryPoint = "tracetui_ps_wants_arguments")]
    public static extern bool WantsArguments(uint function);
    [DllImport(Library, EntryPoint = "tracetui_ps_argument")]
    public static extern void Argument(string name, nint value);
    [DllImport(Library, EntryPoint = "tracetui_ps_name_run")]
    public static extern uint NameRun(uint function, int count, string[] names,
        delegate* unmanaged<int, IntPtr*, int, nint> look);
    [DllImport(Library, EntryPoint = "tracetui_ps_end_run")]
    public static extern void EndRun(int count, string[] names,
        delegate* unmanaged<int, IntPtr*, int, nint> look);
    [DllImport(Library, EntryPoint = "tracetui_ps_enter")]
    public static extern bool Enter(uint function, int from);
    [DllImport(Library, EntryPoint = "tracetui_ps_stand")]
    public static extern void Stand(int line);
    [DllImport(Library, EntryPoint = "tracetui_ps_result")]
    public static extern void Returned(nint value);
    [DllImport(Library, EntryPoint = "tracetui_ps_threw")]
    public static extern void Threw(nint exception, int line);
    [DllImport(Library, EntryPoint = "tracetui_ps_throw")]
    public static extern void Throw(nint exception);
    [DllImport(Library, EntryPoint = "tracetui_ps_leave")]
    public static extern void Leave();

    [DllImport(Library, EntryPoint = "tracetui_ps_wants_lines")]
    public static extern bool WantsLines(string file, string module, bool own);
    [DllImport(Library, EntryPoint = "tracetui_ps_source")]
    public static extern uint Source(string file, string text, int[] places, int count);
    [DllImport(Library, EntryPoint = "tracetui_ps_hit")]
    public static extern void Hit(uint statement);

    [DllImport(Library, EntryPoint = "tracetui_ps_wants_variables")]
    public static extern bool WantsVariables(string name, string alias, string module, string file,
        int line, bool own, string parameters);
    [DllImport(Library, EntryPoint = "tracetui_ps_is_shown")]
    public static extern bool IsShown();
    [DllImport(Library, EntryPoint = "tracetui_ps_wants_changes")]
    public static extern bool WantsChanges();
    [DllImport(Library, EntryPoint = "tracetui_ps_change")]
    public static extern void Changed(in Change change, string name, string through);
    [DllImport(Library, EntryPoint = "tracetui_ps_change_to_argument")]
    public static extern void ChangeToArgument(in Change change, string name);
    [DllImport(Library, EntryPoint = "tracetui_ps_is_secret")]
    public static extern bool IsSecret(string name);
    [DllImport(Library, EntryPoint = "tracetui_ps_is_secret_option")]
    public static extern bool IsSecretOption(string word);
    [DllImport(Library, EntryPoint = "tracetui_ps_remember")]
    public static extern void Remember(nint secret);

    [DllImport(Library, EntryPoint = "tracetui_ps_message")]
    public static extern void Message(string stream, string text);
    [DllImport(Library, EntryPoint = "tracetui_ps_claim")]
    public static extern void Claim(string text);
    [DllImport(Library, EntryPoint = "tracetui_ps_begin_write")]
    public static extern void BeginWrite(string style);
    [DllImport(Library, EntryPoint = "tracetui_ps_end_write")]
    public static extern void EndWrite(string style);

    [DllImport(Library, EntryPoint = "tracetui_ps_values")]
    public static extern void Values(IntPtr* callbacks);
    [DllImport(Library, EntryPoint = "tracetui_ps_format")]
    public static extern void Format(string text);
    [DllImport(Library, EntryPoint = "tracetui_ps_format_string")]
    public static extern void FormatString(string text);
    [DllImport(Library, EntryPoint = "tracetui_ps_format_message")]
    public static extern void FormatMessage(string text);
    [DllImport(Library, EntryPoint = "tracetui_ps_format_list")]
    public static extern void FormatList(nint list, int count, int depth);
    [DllImport(Library, EntryPoint = "tracetui_ps_format_map")]
    public static extern void FormatMap(nint map, int count, int depth);
    [DllImport(Library, EntryPoint = "tracetui_ps_shows_field")]
    public static extern bool ShowsField(string type, string alias, string field);
}
