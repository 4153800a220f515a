// OpenCode has plugins where other clients have hooks. This one puts each tool call to the gate, in the shape of
// Claude Code's PreToolUse payload, and prints the events that `opencode run` leaves out.
import { spawnSync } from "node:child_process"
import { resolve } from "node:path"

const TOOLS = { bash: "Bash", write: "Write", edit: "Edit", read: "Read" }
const EDITS = ["write", "edit", "apply_patch"]

const print = (event) => process.stdout.write(JSON.stringify(event) + "\n")

function withheld(rules, tool, args) {
  if (rules.access === "none") return "Answer without tools."
  if (rules.access === "read" && EDITS.includes(tool)) return "This turn is read-only."
  if (tool === "bash" && !rules.shell && args.command !== rules.check)
    return rules.check ? `The only command you may run is: ${rules.check}` : "You may run no command."
}

function refusal(hook, payload) {
  const run = spawnSync(hook[0], hook.slice(1), { input: JSON.stringify(payload), encoding: "utf8", timeout: 600_000 })
  if (run.status !== 0) return `The gate did not let this through. ${run.stderr ?? run.error}`
  const answer = JSON.parse(run.stdout.trim() || "{}")
  const specific = answer.hookSpecificOutput ?? {}
  if (["deny", "block", "ask"].includes(specific.permissionDecision ?? answer.decision))
    return specific.permissionDecisionReason || answer.reason || "The gate refused this."
}

export const Mobius = async ({ directory }) => {
  const rules = JSON.parse(process.env.MOBIUS_OPENCODE_RULES)

  // A retry event has the provider's words but not the HTTP status, which alone tells a rate limit for certain.
  let status
  const fetch = globalThis.fetch
  globalThis.fetch = Object.assign(async (...request) => {
    status = undefined
    const response = await fetch(...request)
    if (!response.ok) status = response.status
    return response
  }, fetch)

  return {
    "chat.params": async ({ model }) => void print({ type: "mobius_model", model: model.id }),
    event: async ({ event }) => {
      if (event.type === "session.status" && event.properties.status.type === "retry")
        print({ ...event.properties.status, type: "mobius_retry", status })
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const payload = {
        hook_event_name: "PreToolUse",
        session_id: sessionID,
        tool_use_id: callID,
        cwd: resolve(directory, args.workdir ?? "."),
        tool_name: TOOLS[tool] ?? tool,
        tool_input: { ...args, file_path: args.filePath, command: args.command ?? args.patchText },
      }
      const reason = withheld(rules, tool, args) ?? (rules.hook.length ? refusal(rules.hook, payload) : undefined)
      if (reason) throw new Error(reason)
    },
  }
}
