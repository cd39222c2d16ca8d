// A plugin for opencode 1 (server) and 2 (setup), which does what their ACP leaves out. It keeps the user's
// denials in force, tells what each request costs and why one is retried, and brings a conversation to this directory.
// The driver puts `task` before this text.

const tell = (news) => process.stderr.write(task.mark + JSON.stringify(news) + "\n")

const tokensOf = ({ input, output, reasoning, cache }) => ({
  inputTokens: input + cache.read + cache.write,
  outputTokens: output + reasoning,
})

// askInstead turns each "allow" of a tree of permissions into "ask".
const askInstead = (rules) =>
  typeof rules === "string"
    ? rules.replace("allow", "ask")
    : Object.fromEntries(Object.entries(rules ?? {}).map(([key, value]) => [key, askInstead(value)]))

async function server({ client }) {
  if (task.session) {
    // Otherwise its commands would run where it was begun.
    const body = { sessionID: task.session, destination: { directory: task.directory } }
    const { response } = await client._client.post({ url: "/experimental/control-plane/move-session", body })
    if (response.status !== 204) throw new Error(`the conversation could not be moved: HTTP ${response.status}`)
  }
  let cost
  return {
    // The last rule that matches wins, and an agent's rules come after the general ones.
    async config(config) {
      const agent = config.agent[task.agent]
      const { "*": _, ...ours } = agent.permission
      const theirs = Object.entries(askInstead(config.agent.build?.permission)).filter(([tool]) => !(tool in ours))
      config.permission = { "**": "ask", ...askInstead(config.permission) }
      agent.permission = { ...Object.fromEntries(theirs), ...ours }
      agent.description = task.loaded
    },
    async "chat.message"({ sessionID }) {
      if (cost !== undefined) return
      const { data } = await client.session.messages({ path: { id: sessionID } })
      cost = (data ?? []).reduce((sum, { info }) => sum + (info.cost ?? 0), 0)
    },
    async event({ event: { type, properties } }) {
      const { part, status } = properties
      if (type === "message.part.updated" && part.type === "step-finish") {
        cost = (cost ?? 0) + part.cost
        tell({ cost, usage: tokensOf(part.tokens) })
      } else if (type === "session.status" && status.type === "retry") {
        tell({ failure: status.message, retryAt: status.next })
      }
    },
  }
}

// matches applies one of opencode's patterns, in which a last " *" may also be nothing.
function matches(pattern, text) {
  const source = pattern.replace(/[.+^${}()|[\]\\]/g, "\\$&").replaceAll("*", ".*").replaceAll("?", ".")
  return new RegExp(`^${source.replace(/ \.\*$/, "( .*)?")}$`, "s").test(text)
}

const effectOf = (agent, action, resource) =>
  agent?.permissions.findLast((rule) => matches(rule.action, action) && matches(rule.resource, resource))?.effect

async function setup(opencode) {
  // Every agent is given the user's general rules. This one has no others, should they have disabled "build".
  const plain = task.agent + "-plain"
  await opencode.agent.transform((agents) => {
    agents.update(task.agent, (agent) => void (agent.description = task.loaded))
    agents.update(plain, (agent) => void (agent.hidden = true))
  })
  await opencode.permission.hook("evaluate", async (request) => {
    const { data: agents } = await opencode.agent.list()
    const find = (id) => agents.find((agent) => agent.id === id)
    const some = (agent, effect) => request.resources.some((resource) => effectOf(agent, request.action, resource) === effect)
    // An "always" that the user once gave would otherwise stand in for our answer.
    if (some(find(task.agent), "ask")) request.effect = some(find("build") ?? find(plain), "deny") ? "deny" : "ask"
  })
  await opencode.tool.hook("execute.before", async ({ tool, input }) => {
    // Its end would begin a turn of which ACP tells nothing, and whose calls nobody could approve.
    if (tool === "shell" && input.background) throw new Error('"background" is not available here. End the command with "> FILE 2>&1 &" instead.')
  })
  void follow(opencode.event.subscribe())
  // The driver finds out whether this has worked.
  if (task.session) void opencode.session.move({ sessionID: task.session, directory: task.directory }).catch(() => {})
}

async function follow(events) {
  for await (const { type, data } of events) {
    if (type === "session.usage.updated") {
      tell({ cost: data.cost })
    } else if ((type === "session.step.ended" || type === "session.step.failed") && data.tokens) {
      tell({ usage: tokensOf(data.tokens) })
    } else if (type === "session.retry.scheduled") {
      tell({ failure: data.error.message, status: data.error.status, retryAt: new Date(data.at).getTime() })
    }
  }
}

export default { id: "git-fanout", server, setup }
