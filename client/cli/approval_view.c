#include "client/cli/approval_view.h"

#include <stdio.h>
#include <string.h>

#include "client/cli/print.h"

#define MARGIN "  | "

enum {
    NAME_WIDTH = 18
};

static void print_exact(const char *name, const char *value, size_t length)
{
    g_autofree char *shown_name = print_escape_exact(name, strlen(name));
    g_autofree char *shown = print_escape_exact(value, length);
    printf("%-*s %s\n", NAME_WIDTH, shown_name, shown);
}

static void print_content(const char *name, const void *data, size_t length)
{
    g_autofree char *size = g_strdup_printf("(%s)", print_counted((int64_t)length, "byte").text);
    print_exact(name, size, strlen(size));
    print_block(MARGIN, data, length);
}

/* Each item of a list gets a line, since a comma or a space could be the item's own. */
static void print_leaf(const char *path, json_object *leaf, void *context)
{
    if (json_object_is_type(leaf, json_type_array)) {
        for (size_t i = 0; i < json_object_array_length(leaf); i++) {
            g_autofree char *item = g_strdup_printf("%s[%zu]", path, i);
            print_leaf(item, json_object_array_get_idx(leaf, i), context);
        }
        return;
    }
    g_autoptr(GString) text = print_leaf_text(leaf);
    if (memchr(text->str, '\n', text->len))
        print_content(path, text->str, text->len);
    else
        print_exact(path, text->str, text->len);
}

static void print_leaves(const ProtobufCMessage *message)
{
    g_autoptr(json_object) tree = mapping_to_json(message);
    print_visit_leaves(tree, print_leaf, NULL);
}

static void print_file(const char *name, const Paddock__File *file)
{
    g_autofree char *title = g_strconcat(name, file->executable ? " (executable)" : "", NULL);
    if (!*file->blob) {
        print_content(title, file->content.data, file->content.len);
        return;
    }
    g_autofree char *note = g_strdup_printf("(%s, NOT SHOWN: they are in the blob %s)",
                                            print_counted(file->size, "byte").text, file->blob);
    print_exact(title, note, strlen(note));
}

static void print_spec(const Paddock__JobSpec *spec)
{
    puts("\nThe job that would run:");
    Paddock__JobSpec fields = *spec;
    fields.id = fields.tenant = "";
    fields.n_files = 0;
    fields.stdin = NULL;
    print_leaves(&fields.base);
    if (spec->stdin)
        print_file("stdin", spec->stdin);
    for (size_t i = 0; i < spec->n_files; i++) {
        g_autofree char *name = g_strconcat("file ", spec->files[i]->key, NULL);
        print_file(name, spec->files[i]->value ?: &(Paddock__File)PADDOCK__FILE__INIT);
    }
}

static void print_proposal(const Paddock__Proposal *proposal)
{
    puts(*proposal->tool  ? "\nThe tool that would be called:"
         : *proposal->url ? "\nThe request that would be sent, but for any secret of the route:"
                          : "\nThe connection that would be made:");
    Paddock__Proposal fields = *proposal;
    fields.body = (Bytes){0};
    fields.arguments = NULL;
    print_leaves(&fields.base);
    if (proposal->arguments)
        print_content("arguments", proposal->arguments->text.data, proposal->arguments->text.len);
    if (*proposal->url)
        print_content("body", proposal->body.data, proposal->body.len);
}

void approval_print(const Paddock__Approval *approval)
{
    Paddock__Approval fields = *approval;
    fields.proposal = NULL;
    fields.spec = NULL;
    print_leaves(&fields.base);
    if (approval->proposal)
        print_proposal(approval->proposal);
    if (approval->spec)
        print_spec(approval->spec);
    if (approval->state == PADDOCK__APPROVAL__STATE__PENDING)
        print_note("to decide: paddock approval allow|deny %s", approval->id);
}
